"""A scenario's certificates: what `scenario certify` last found on each backend."""

import fcntl
import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from infrabench.core import paths, records
from infrabench.core.errors import InputError
from infrabench.core.files import CERTIFICATES, digest, write_json
from infrabench.core.records import Count
from infrabench.results.grader import grader_digest

Outcome = Literal["certified", "failed", "partial"]
State = Literal["certified", "failed", "partial", "stale"]
_LARGEST_FILE = 1 << 20


@dataclass(frozen=True)
class Certificate:
    """It holds no time and no path, so the same proof on another machine gives the same file."""

    backend: str
    outcome: Outcome
    # The seeds that passed, or those that failed.
    seeds: tuple[Count, ...]
    scenario_digest: str
    grader_digest: str
    criteria_digest: str
    infrabench_version: str
    # The problems that have passed on a seed on which others have not yet, as SEED:NAME.
    problems: tuple[str, ...] = ()

    def state(self, scenario_digest: str) -> State:
        proved = (self.scenario_digest, self.grader_digest, self.criteria_digest)
        return self.outcome if proved == (scenario_digest, grader_digest(), criteria_digest()) else "stale"

    def left(self, seeds: Collection[int], all_problems: Collection[str]) -> tuple[str, ...]:
        """The problems that must still pass before the scenario is certified on these seeds."""
        if self.outcome == "failed":
            seeds = self.seeds
        elif self.outcome == "certified":
            seeds = set(seeds) - set(self.seeds)
        return tuple(name for name in all_problems if any(f"{s}:{name}" not in self.problems for s in seeds))


@dataclass(frozen=True)
class _File:
    format_version: Literal[1]
    certificates: tuple[Certificate, ...]


@cache
def criteria_digest() -> str:
    """A hash of what certification demands. That is no part of a grade, so `grader_digest` leaves it out."""
    return digest(*(Path(__file__).with_name(name) for name in ("criteria.py", "proofs.py")))


def read(path: Path) -> list[Certificate]:
    try:
        with path.open("rb") as file:
            return list(records.parse(_File, json.loads(file.read(_LARGEST_FILE))).certificates)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; make it a file that you can read") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}; restore it, or delete it and certify again") from None


def of_scenario(folder: Path) -> list[Certificate]:
    """The certificates in the scenario's folder, followed by those in the state directory."""
    local = _local_file(folder)
    return read(folder / CERTIFICATES) + (read(local) if os.access(local, os.R_OK) else [])


def by_backend(found: list[Certificate], scenario_digest: str) -> list[Certificate]:
    """Choose one for each backend: the last that is not stale, or else the last."""
    ranked = sorted(found, key=lambda certificate: certificate.state(scenario_digest) != "stale")
    return [certificate for _, certificate in sorted({c.backend: c for c in ranked}.items())]


def record(
    folder: Path, new: Certificate, tried: Collection[str], all_problems: Collection[str]
) -> tuple[Certificate, Path]:
    """Store the outcome beside those of other backends. Returns what was stored, and where.

    `tried` names the scenario's problems that the run included.
    """
    local = _local_file(folder)
    is_installed = folder.resolve().is_relative_to(paths.PACKAGE)
    is_local = is_installed or not os.access(folder, os.W_OK) or local.exists()
    path = local if is_local else folder / CERTIFICATES
    path.parent.mkdir(parents=True, exist_ok=True)
    with _locked(path.parent):
        found = by_backend(of_scenario(folder), new.scenario_digest)
        current = (c for c in found if c.backend == new.backend and c.state(new.scenario_digest) != "stale")
        old = next(current, replace(new, outcome="partial", seeds=()))
        new = _after_run(old, new, tried, all_problems)
        kept = [certificate for certificate in read(path) if certificate.backend != new.backend]
        write_json(path, asdict(_File(1, tuple(sorted([*kept, new], key=lambda c: c.backend)))))
    owner = path.parent.stat()
    with suppress(PermissionError):  # under sudo, the file is still the author's
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
    return new, path


def _after_run(
    old: Certificate, new: Certificate, tried: Collection[str], all_problems: Collection[str]
) -> Certificate:
    """Problems add up, and a seed has passed once all of them have. A failure takes back those of its run."""

    def labels(seeds: Collection[int], names: Collection[str]) -> set[str]:
        return {f"{seed}:{name}" for seed in seeds for name in names}

    of_run = labels(new.seeds, tried)
    passed = set(old.problems) - of_run if new.outcome == "failed" else set(old.problems) | of_run
    if new.outcome != "failed":
        if complete := tuple(seed for seed in new.seeds if labels([seed], all_problems) <= passed):
            new = replace(new, outcome="certified", seeds=complete)
        passed -= labels(complete, all_problems)
    return replace(_combined(old, new), problems=tuple(sorted(passed)))


def _combined(old: Certificate, new: Certificate) -> Certificate:
    """Seeds add up. A failure stands until its seeds have passed."""
    if new.outcome == "partial" and old.outcome != "partial":
        return old
    if old.outcome == new.outcome:
        return replace(new, seeds=tuple(sorted({*old.seeds, *new.seeds})))
    if old.outcome == "failed" and (left := set(old.seeds) - set(new.seeds)):
        return replace(old, seeds=tuple(sorted(left)))
    return new


def _local_file(folder: Path) -> Path:
    return paths.home() / "certificates" / f"{digest(str(folder.resolve()))[:16]}.json"


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
