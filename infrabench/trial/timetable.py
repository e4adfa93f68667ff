"""Faults and traffic peaks that begin or end while the agent works. This code runs in the supervisor."""

import math
import threading
import time
import traceback
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

from infrabench.core import pace
from infrabench.core.errors import HostError
from infrabench.core.wait import hold
from infrabench.faults.active import ActiveFaults
from infrabench.lab.lab import Lab
from infrabench.results.events import EventLog
from infrabench.scenario.model import FaultSpec, Scenario, Schedule
from infrabench.trial.client import SupervisorClient
from infrabench.trial.supervisor import Caller, Request
from infrabench.workload.traffic import Traffic

_TICK_S = 0.2


@dataclass(eq=False)
class _Item:
    schedule: Schedule
    # None for a traffic peak.
    fault: FaultSpec | None
    by_hand: bool
    # On the monotonic clock. It is infinite until the clients have recovered, if the schedule waits for that.
    due: float = math.inf
    # It is called after each injection and healing, with the time at which that began.
    afterwards: Callable[[float], None] = lambda _: None
    has_begun: bool = False
    fault_id: int = 0


class _Advance(Request[Any, None]):
    """As a request, it waits until no other request runs, such as a grading."""

    def run(self, subject: Any, caller: Caller[None]) -> None:
        subject.runtime.timetable.advance()


class Timetable:
    _traffic: Traffic

    def __init__(
        self,
        lab: Lab,
        faults: ActiveFaults,
        as_incident: Callable[[Collection[str], Callable[[float], None]], AbstractContextManager[None]],
    ) -> None:
        self._lab = lab
        self._faults = faults
        self._as_incident = as_incident
        self._items: list[_Item] = []
        self._clock = threading.Thread(target=self._keep_time, daemon=True)

    def begin(self, scenario: Scenario, traffic: Traffic) -> None:
        self._traffic = traffic
        for fault in scenario.scheduled:
            assert fault.schedule
            self._add(_Item(fault.schedule, fault, by_hand=False))
        if scenario.workload.peak:
            self._add(_Item(scenario.workload.peak, None, by_hand=False))

    def add_by_hand(self, fault: FaultSpec, afterwards: Callable[[float], None]) -> None:
        """A fault without a delay is injected at once, so that the operator sees its error."""
        assert fault.schedule
        item = _Item(fault.schedule, fault, by_hand=True, afterwards=afterwards)
        if not fault.schedule.after_s:
            self._start(item)
            item.has_begun = True
        self._add(item)

    def end(self) -> None:
        """The agent has ended. It is not graded on what had not begun, or on what would end by itself."""
        for item in [item for item in self._items if not item.by_hand]:
            self._items.remove(item)
            if item.has_begun:
                with suppress(HostError):  # the agent may have left the node unreachable
                    self._stop(item)

    def cancel(self, also_the_scenarios: bool) -> int:
        """A fault that is active stays active."""
        kept = [item for item in self._items if not (item.fault and (item.by_hand or also_the_scenarios))]
        cancelled, self._items = len(self._items) - len(kept), kept
        return cancelled

    def describe(self) -> list[dict[str, Any]]:
        return [
            {
                "kind": item.fault.kind,
                "node": item.fault.node,
                "by_hand": item.by_hand,
                "next": "heal" if item.has_begun else "inject",
                "in_s": None if math.isinf(item.due) else max(round(item.due - time.monotonic()), 0),
            }
            for item in self._items
            if item.fault
        ]

    def advance(self) -> None:
        for item in [item for item in self._items if item.due <= time.monotonic()]:
            schedule = item.schedule
            try:
                (self._stop if item.has_begun else self._start)(item)
            except HostError:  # the agent may have changed or rebooted what the fault needs
                traceback.print_exc()  # into the supervisor's log
            item.has_begun = not item.has_begun
            wait_s = schedule.duration_s
            if not item.has_begun:
                wait_s = schedule.every_s and schedule.every_s - (schedule.duration_s or 0)
            if wait_s:
                item.due = time.monotonic() + wait_s * pace.slowness()
            elif item.fault or not item.has_begun:
                self._items.remove(item)
            else:
                item.due = math.inf  # a peak without a duration lasts until `end`

    def _add(self, item: _Item) -> None:
        if not item.schedule.from_recovery:
            wait_s = item.schedule.duration_s if item.has_begun else item.schedule.after_s
            item.due = time.monotonic() + (wait_s or 0) * pace.slowness()
        self._items.append(item)
        if not self._clock.is_alive():
            self._clock.start()

    def _start(self, item: _Item) -> None:
        if not item.fault:
            return self._traffic.set_peak(True)
        with self._as_incident({item.fault.node}, item.afterwards):
            item.fault_id = self._faults.inject(item.fault, item.by_hand).id
        return None

    def _stop(self, item: _Item) -> None:
        if not item.fault:
            return self._traffic.set_peak(False)
        with self._as_incident({item.fault.node}, item.afterwards):
            return self._faults.heal([item.fault_id])

    def _keep_time(self) -> None:
        supervisor = SupervisorClient(self._lab, EventLog.of_notes(lambda _: None))
        while True:
            hold(_TICK_S)
            for item in list(self._items):
                if math.isinf(item.due) and not item.has_begun and self._traffic.serves_all():
                    item.due = time.monotonic() + item.schedule.after_s * pace.slowness()
            if any(item.due <= time.monotonic() for item in list(self._items)):
                with suppress(HostError):  # it is in the supervisor's log
                    supervisor.ask(_Advance())
