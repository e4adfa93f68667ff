"""Sharing one machine's cores and memory among trials, and preparing labs ahead of their turn.

A lab that is ahead boots while another's agent thinks, and is broken while that trial's gates run, so the
incident is never older than one grading. Until its turn it gets only idle CPU time, and it is confirmed
after that, so that neither trial's verdicts depend on the other.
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
from infrabench.trial.turn import Stage, Turn


@dataclass(eq=False)
class Place(Turn):
    room: "Room"
    size: Size
    # Labs of one kind start from the same snapshot.
    kind: object
    ahead: bool
    stage: Stage = Stage.PREPARING
    lowered: Lab | None = None

    def enclose(self, lab: Lab) -> list[str]:
        with self.room.lock:
            if not self.ahead:
                return []
            self.lowered = lab
            return priority.lower(lab)

    def enter(self, stage: Stage, events: EventLog) -> None:
        if not self.room.may_enter(self, stage):
            with events.phase("waiting"):
                wait_until(lambda: self.room.may_enter(self, stage), math.inf, "no turn", every=0.02)
        self.room.move(self, stage)

    def start_again(self) -> None:
        """Its turn has passed on by now. Returns at its next one."""
        with self.room.lock:
            self.ahead, self.lowered = True, None
            self.room.move(self, Stage.PREPARING)
        wait_until(lambda: not self.ahead, math.inf, "no turn", every=0.02)


class Room:
    def __init__(self, host: Size, jobs: int | None, prefetch: bool) -> None:
        """With `jobs`, that many trials run whatever the cores. Memory always counts."""
        self.lock = threading.RLock()
        self._host = host
        self._jobs = jobs
        self._prefetch = prefetch and host.cores > 1
        self._places: list[Place] = []
        self._built: set[object] = set()

    def admit(self, size: Size, kind: object, may_be_ahead: bool = True) -> Place | None:
        """A lab that is too large for the machine still runs, alone."""
        with self.lock:
            if (
                self._places
                and sum(p.size.memory_mb for p in self._places) + size.memory_mb > self._host.memory_mb
            ):
                return None
            if not any(place.ahead for place in self._places) and self._fits(size, self._running()):
                ahead = False
            # Building an image would not keep to idle time.
            elif self._prefetch and may_be_ahead and kind in self._built:
                ahead = True
                if not self._fits(size, [place for place in self._places if place.stage < Stage.AGENT]):
                    return None
            else:
                return None
            self._places.append(Place(self, size, kind, ahead))
            return self._places[-1]

    def may_enter(self, place: Place, stage: Stage) -> bool:
        with self.lock:
            if not place.ahead or stage not in (Stage.STAGING, Stage.CONFIRMING):
                return True
            earlier = self._places[: self._places.index(place)]
            rivals = [other for other in earlier if other.stage < Stage.GATES]
            return stage == Stage.STAGING and self._fits(place.size, rivals)

    def move(self, place: Place, stage: Stage) -> None:
        with self.lock:
            place.stage = stage
            if stage == Stage.STAGING:
                self._built.add(place.kind)
            self._call_next()

    def leave(self, place: Place) -> None:
        with self.lock:
            self._places.remove(place)
            self._call_next()

    def _call_next(self) -> None:
        for place in [place for place in self._places if place.ahead]:
            if not self._fits(place.size, self._running()):
                return
            place.ahead = False
            if place.lowered:
                priority.restore(place.lowered)

    def _running(self) -> list[Place]:
        """A teardown is no gate, so with prefetching the next turn begins beside it."""
        return [p for p in self._places if not p.ahead and not (self._prefetch and p.stage == Stage.ENDING)]

    def _fits(self, size: Size, others: Sequence[Place]) -> bool:
        if self._jobs:
            return len(others) < self._jobs
        return not others or size.cores + sum(other.size.cores for other in others) <= self._host.cores
