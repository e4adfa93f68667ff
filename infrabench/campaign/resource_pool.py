"""Shares this machine's cores and memory among trials, and prepares (prefetches) labs in advance.

The next lab boots during the current trial. Its fault is injected while that trial is graded, so an incident
waits for one grading at most. Until its own turn, the lab gets only idle CPU time. Its symptoms are confirmed
after its turn has begun, so that neither trial's verdicts depend on the other.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from infrabench.core.wait import wait_until
from infrabench.lab import priority
from infrabench.lab.capacity import Size
from infrabench.lab.lab import Lab
from infrabench.results.events import EventLog
from infrabench.trial.scheduler_hook import SchedulerHook, Stage


@dataclass(eq=False)
class Slot(SchedulerHook):
    resources: "ResourcePool"
    size: Size
    # Labs of one kind start from the same snapshot.
    kind: object
    ahead: bool
    stage: Stage = Stage.PREPARING
    lowered: Lab | None = None

    def enclose(self, lab: Lab) -> list[str]:
        with self.resources.lock:
            if not self.ahead:
                return []
            self.lowered = lab
            return priority.lower(lab)

    def enter(self, stage: Stage, events: EventLog) -> None:
        if not self.resources.may_enter(self, stage):
            with events.phase("waiting"):
                wait_until(lambda: self.resources.may_enter(self, stage), math.inf, "no turn", every=0.02)
        self.resources.move(self, stage)

    def start_again(self) -> None:
        """Queue for a retry, and wait. By now the slot's turn has gone to the next trial."""
        with self.resources.lock:
            self.ahead, self.lowered = True, None
            self.resources.move(self, Stage.PREPARING)
        wait_until(lambda: not self.ahead, math.inf, "no turn", every=0.02)


class ResourcePool:
    def __init__(self, host: Size, jobs: int | None, prefetch: bool) -> None:
        """With `jobs`, that many trials run regardless of the cores. The memory limit always applies."""
        self.lock = threading.RLock()
        self._host = host
        self._jobs = jobs
        self._prefetch = prefetch and host.cores > 1
        self._slots: list[Slot] = []
        self._built: set[object] = set()

    def admit(self, size: Size, kind: object, may_be_ahead: bool = True) -> Slot | None:
        """A lab that is too large for the machine still runs, alone."""
        with self.lock:
            if (
                self._slots
                and sum(p.size.memory_mb for p in self._slots) + size.memory_mb > self._host.memory_mb
            ):
                return None
            if not any(slot.ahead for slot in self._slots) and self._fits(size, self._running()):
                ahead = False
            # Only a lab that is built already is prefetched, because a build cannot be limited to idle time.
            elif self._prefetch and may_be_ahead and kind in self._built:
                ahead = True
                if not self._fits(size, [slot for slot in self._slots if slot.stage < Stage.AGENT]):
                    return None
            else:
                return None
            self._slots.append(Slot(self, size, kind, ahead))
            return self._slots[-1]

    def may_enter(self, slot: Slot, stage: Stage) -> bool:
        with self.lock:
            if not slot.ahead or stage not in (Stage.STAGING, Stage.CONFIRMING):
                return True
            earlier = self._slots[: self._slots.index(slot)]
            competing = [other for other in earlier if other.stage < Stage.GATES]
            return stage == Stage.STAGING and self._fits(slot.size, competing)

    def move(self, slot: Slot, stage: Stage) -> None:
        with self.lock:
            slot.stage = stage
            if stage == Stage.STAGING:
                self._built.add(slot.kind)
            self._start_waiting()

    def leave(self, slot: Slot) -> None:
        with self.lock:
            self._slots.remove(slot)
            self._start_waiting()

    def _start_waiting(self) -> None:
        for slot in [slot for slot in self._slots if slot.ahead]:
            if not self._fits(slot.size, self._running()):
                return
            slot.ahead = False
            if slot.lowered:
                priority.restore(slot.lowered)

    def _running(self) -> list[Slot]:
        """A teardown does not affect a grade, so with prefetching the next trial starts during it."""
        return [p for p in self._slots if not p.ahead and not (self._prefetch and p.stage == Stage.ENDING)]

    def _fits(self, size: Size, others: Sequence[Slot]) -> bool:
        if self._jobs:
            return len(others) < self._jobs
        return not others or size.cores + sum(other.size.cores for other in others) <= self._host.cores
