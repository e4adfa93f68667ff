"""Shares this machine's cores and memory among trials, and prepares (prefetches) labs in advance.

A trial gets its turn when there is room for the CPU time that its lab was measured to use. Its symptoms are
confirmed in its turn. From then on nothing delays it or lowers its priority, because that could change its
grade. So labs are staggered only by the moments at which their turns begin.

The next lab boots during the current trial. Its fault is injected while that trial is graded, so an incident
waits for one grading at most. Until its own turn, the lab gets only idle CPU time.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from infrabench.campaign.cpu_use import CpuHistory, CpuUse, Meter
from infrabench.core.wait import wait_until
from infrabench.lab import priority
from infrabench.lab.capacity import Size
from infrabench.lab.lab import Lab
from infrabench.results.events import EventLog
from infrabench.trial.scheduler_hook import SchedulerHook, Stage

# The kernel shares the cores equally among labs, so each can always get two thirds of a core. That is far
# above the share at which grading/stalls.py calls a lab starved.
_LABS_PER_CORE = 1.5
# A lab's use comes in bursts, so the means may add up to more than the cores.
_DEMAND_PER_CORE = 1.5


@dataclass(eq=False)
class Slot(SchedulerHook):
    resources: "ResourcePool"
    size: Size
    # Labs of one kind start from the same snapshot.
    kind: object
    # The key of its measurements. With None, it is not measured, and its declared cores count.
    use_key: str | None = None
    ahead: bool = False
    stage: Stage = Stage.PREPARING
    lowered: Lab | None = None
    _measured: Lab | None = None
    _meter: Meter | None = None
    _before_gates: float = 0

    @property
    def use(self) -> CpuUse | None:
        return self.resources.history.expected(self.use_key) if self.use_key else None

    def enclose(self, lab: Lab) -> list[str]:
        with self.resources.lock:
            self._measured, self._meter = lab if self.use_key else None, None
            prefix = priority.enclose(lab) if self.ahead or self.use_key else []
            if self.ahead:
                self.lowered = lab
                priority.lower(lab)
            return prefix

    def enter(self, stage: Stage, events: EventLog) -> None:
        if not self.resources.may_enter(self, stage):
            with events.phase("waiting"):
                wait_until(lambda: self.resources.may_enter(self, stage), math.inf, "no turn", every=0.02)
        self._measure(stage)
        self.resources.move(self, stage)

    def start_again(self) -> None:
        """Queue for a retry, and wait. By now the slot's turn has gone to the next trial."""
        with self.resources.lock:
            self.ahead, self.lowered = True, None
            self.resources.move(self, Stage.PREPARING)
        wait_until(lambda: not self.ahead, math.inf, "no turn", every=0.02)

    def _measure(self, stage: Stage) -> None:
        if self._measured and stage == Stage.CONFIRMING:
            self._meter = Meter(self._measured)
        elif self._meter and self.use_key and stage == Stage.GATES:
            self._before_gates = self._meter.cores()
            with self.resources.lock:
                most = min(self.size.cores, self.resources.host.cores)
                self.resources.history.assume(self.use_key, CpuUse(self._before_gates, most))
        elif self._meter and self.use_key and (self.stage, stage) == (Stage.GATES, Stage.ENDING):
            with self.resources.lock:
                self.resources.history.add(self.use_key, CpuUse(self._before_gates, self._meter.cores()))


class ResourcePool:
    def __init__(self, host: Size, jobs: int | None, prefetch: bool) -> None:
        """With `jobs`, that many trials run regardless of the cores. The memory limit always applies."""
        self.lock = threading.RLock()
        self.history = CpuHistory()
        self.host = host
        self._jobs = jobs
        self._prefetch = prefetch and host.cores > 1
        self._slots: list[Slot] = []
        self._built: set[object] = set()

    def admit(
        self, size: Size, kind: object, may_be_ahead: bool = True, use_key: str | None = None
    ) -> Slot | None:
        """A lab that is too large for the machine still runs, alone."""
        with self.lock:
            new = Slot(self, size, kind, use_key)
            if self._slots and not self._can_hold([*self._slots, new]):
                return None
            if any(slot.ahead for slot in self._slots) or not self._has_room(new):
                # Only a lab that is built already is prefetched: a build cannot be limited to idle time.
                if not (self._prefetch and may_be_ahead and kind in self._built):
                    return None
                if not self._fit_as_declared([new, *(s for s in self._slots if s.stage < Stage.AGENT)]):
                    return None
                new.ahead = True
            self._slots.append(new)
            return new

    def may_enter(self, slot: Slot, stage: Stage) -> bool:
        with self.lock:
            if not slot.ahead or stage not in (Stage.STAGING, Stage.CONFIRMING):
                return True
            earlier = self._slots[: self._slots.index(slot)]
            competing = [other for other in earlier if other.stage < Stage.GATES]
            return stage == Stage.STAGING and self._fit_as_declared([slot, *competing]) and self._is_idle()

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
            if not self._has_room(slot):
                return
            slot.ahead = False
            if slot.lowered:
                priority.restore(slot.lowered)

    def _running(self) -> list[Slot]:
        """A teardown does not affect a grade, so with prefetching the next trial starts during it."""
        return [p for p in self._slots if not p.ahead and not (self._prefetch and p.stage == Stage.ENDING)]

    def _can_hold(self, slots: Sequence[Slot]) -> bool:
        if not self._jobs and len(slots) > _LABS_PER_CORE * self.host.cores:
            return False
        return sum(slot.size.memory_mb for slot in slots) <= self.host.memory_mb

    def _has_room(self, slot: Slot) -> bool:
        slots = [*self._running(), slot]
        return self._fit_as_declared(slots) or self._fit_as_measured(slots)

    def _is_idle(self) -> bool:
        """Whether the running trials leave CPU time for a baseline, which has deadlines."""
        running = self._running()
        return self._fit_as_declared(running) or _demand(running) < self.host.cores

    def _fit_as_declared(self, slots: Sequence[Slot]) -> bool:
        if self._jobs:
            return len(slots) <= self._jobs
        return len(slots) <= 1 or sum(slot.size.cores for slot in slots) <= self.host.cores

    def _fit_as_measured(self, slots: Sequence[Slot]) -> bool:
        if self._jobs or _demand(slots) > _DEMAND_PER_CORE * self.host.cores:
            return False
        # Nobody knows when an agent ends, so these labs may all begin their gates at the same moment.
        peaks = [use.peak for slot in slots if slot.stage < Stage.GATES and (use := slot.use)]
        return len(peaks) <= 1 or sum(peaks) <= self.host.cores


def _demand(slots: Sequence[Slot]) -> float:
    """The cores that these labs use in their present stages. It is infinite if one was never measured."""
    return sum(
        (use.before_gates if slot.stage < Stage.GATES else use.gates) if (use := slot.use) else math.inf
        for slot in slots
    )
