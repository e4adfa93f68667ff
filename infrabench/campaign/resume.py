"""Finds the finished trials and the leftover labs of earlier commands in a results folder."""

import errno
import math
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from infrabench.core.errors import HostError, InputError
from infrabench.core.files import digest
from infrabench.core.wait import wait_until
from infrabench.lab import backend_selection
from infrabench.lab.lab import Lab
from infrabench.results import store
from infrabench.results.diagnosis import MITIGATION
from infrabench.results.events import Note
from infrabench.results.grader import grader_digest
from infrabench.results.model import SCORING_VERSION, TrialResult
from infrabench.trial.record import save_logs


@dataclass(frozen=True)
class Key:
    """Two trials with the same key are interchangeable."""

    scenario_digest: str
    seed: int
    agent: str
    setup_digest: str
    # Workers choose their own backend, so "auto" matches any backend that `auto` may choose.
    backend: str
    # The task and the problem.
    question: tuple[str, str] = (MITIGATION, "")


class Finished:
    """The trials in a folder that this grader has graded."""

    def __init__(self, out: Path, note: Note) -> None:
        self._out = out
        self._note = note
        self._lock = threading.Lock()
        self._read: set[str] = set()
        self._results: dict[Key, TrialResult] = {}
        self._automatic = backend_selection.automatic()
        self.under_other_rules = 0
        self._refresh()

    def get(self, key: Key) -> TrialResult | None:
        return self._results.get(key)

    @contextmanager
    def claimed(self, key: Key, note: Note) -> Iterator[TrialResult | None]:
        """Lock a trial against other commands on this machine. Yield its result if one has finished it."""
        # An abstract socket's name is a lock that dies with its process, and leaves no file behind.
        name = f"\0infrabench-{digest(str(self._out.resolve()), astuple(key))}"
        with socket.socket(socket.AF_UNIX) as lock:
            if not _bind(lock, name):
                note("waiting for another command that runs the same trial")
                wait_until(lambda: _bind(lock, name), math.inf, "still taken", every=0.2)
            self._refresh()
            yield self.get(key)

    def _refresh(self) -> None:
        with self._lock:
            names = set(os.listdir(self._out)) if self._out.is_dir() else set()  # noqa: PTH208
            for name in sorted(names - self._read):
                if name.startswith(".") or not os.path.lexists(self._out / name / store.RESULT):
                    continue
                self._read.add(name)
                try:
                    self._add(store.read_result(self._out / name))
                except InputError as error:
                    self._note(f"{error}; it does not count as finished")

    def _add(self, result: TrialResult) -> None:
        if result.grade.status == "graded" and result.rules != (SCORING_VERSION, grader_digest()):
            self.under_other_rules += 1
        elif result.grade.status == "graded":
            for backend in {result.backend, "auto" if result.backend in self._automatic else result.backend}:
                key = Key(
                    result.scenario_digest,
                    result.seed,
                    result.agent,
                    result.setup_digest,
                    backend,
                    result.question,
                )
                self._results[key] = result


def _bind(lock: socket.socket, name: str) -> bool:
    try:
        lock.bind(name)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True


def reap(out: Path, note: Note, real_hosts: bool = False) -> None:
    """Remove the unfinished builds and the labs that a killed command left. The labs' logs are saved."""
    for lab in Lab.all():
        record = lab.record
        trial = Path(record.trial) if record.trial else None
        ours = (
            trial.is_relative_to(out.resolve()) if trial else record.purpose not in ("trial", "scenario up")
        )
        if not ours or record.kept or (backend_selection.uses_real_hosts(record.backend) and not real_hosts):
            continue
        if lab.claim("orphaned"):
            note(f"removing lab {lab.id}, whose command was killed")
            if trial and (trial / "logs").is_dir() and not (trial / store.RESULT).exists():
                with suppress(OSError):
                    save_logs(lab, trial)
            try:
                lab.teardown()
            except (HostError, OSError) as error:
                note(str(error))
