"""Regrades every trial in some folders. A trial that cannot be regraded does not stop the others."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.core.text import shorten, suggest
from infrabench.grading.checker import warm_up
from infrabench.regrade import output, stored_trial, trial
from infrabench.regrade.scenarios import Scenarios
from infrabench.results import store
from infrabench.results.model import TrialResult
from infrabench.trial.record import make_out

# What the readers of logs raise for a line that has other keys or types.
_DAMAGED = (ValueError, TypeError, LookupError, AttributeError)


@dataclass(frozen=True)
class Skipped:
    folder: Path
    reason: str


def regrade(
    places: Sequence[Path], out: Path, scenario_folders: Sequence[str] = ()
) -> Iterator[TrialResult | Skipped]:
    folders = _trial_folders(places, out)
    scenarios = Scenarios(scenario_folders)
    results: list[tuple[Path, TrialResult]] = []
    for folder in folders:
        try:
            results.append((folder, store.read_result(folder)))
        except InputError as error:
            yield Skipped(folder, str(error))
    names = {result.scenario for _, result in results}
    for name in scenarios.given.keys() - names if names else ():
        raise InputError(f"--scenario: no trial is of {name}; {suggest(name, names)}")
    make_out(out, scenarios.given.values())
    if not os.access(out, os.W_OK):
        raise InputError(f"--out: cannot write to {out}; name a folder that you can write to")
    warm_up(())
    done = set()
    # Copies of a trial have the same evidence, so one is enough. The original goes first.
    for folder, result in sorted(results, key=lambda pair: pair[1].regraded is not None):
        if (key := (result.trial_id, result.started_at)) not in done:
            regraded = _regrade(folder, result, scenarios, out)
            done |= set() if isinstance(regraded, Skipped) else {key}
            yield regraded


def _regrade(folder: Path, result: TrialResult, scenarios: Scenarios, out: Path) -> TrialResult | Skipped:
    try:
        stored = stored_trial.read(folder, result)
        today = scenarios.of(stored)
        make_out(out, [today.scenario.folder])
        return output.write(stored, trial.regrade(stored, today), out)
    except InputError as error:
        return Skipped(folder, str(error))
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        return Skipped(folder, f"{error.filename}: {error.strerror}")
    except _DAMAGED as error:
        return Skipped(folder, f"its logs or its evidence are damaged: {shorten(repr(error), 200)}")


def _trial_folders(places: Sequence[Path], out: Path) -> list[Path]:
    folders: dict[Path, Path] = {}
    for place in places:
        top = place.parent if place.name == store.RESULT and place.is_file() else place
        if not top.is_dir():
            raise InputError(f"{place}: no such folder; name the one that `run --out` wrote")
        if out.resolve().is_relative_to(top.resolve()) or top.resolve().is_relative_to(out.resolve()):
            raise InputError(f"--out: {out} overlaps {top}, which must not change; name a folder beside it")
        folders |= {folder.resolve(): folder for folder, finished in store.trial_folders(top) if finished}
    if not folders:
        raise InputError(f"{places[0]}: no results here; name the folder that `run --out` wrote")
    if inside := next(
        (p for p in (out.resolve(), *out.resolve().parents) if (p / store.RESULT).exists()), None
    ):
        raise InputError(f"--out: {inside} is a trial's folder, which must not change; name another")
    return list(folders.values())
