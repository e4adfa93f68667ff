"""Detects when the controller paused a lab or starved it of CPU time, and which failures that may explain.

docs/scoring.md states these rules.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from infrabench.grading.evidence import Window
from infrabench.lab import scheduling
from infrabench.lab.scheduling import Scheduling
from infrabench.results.probes import Probe, ProbeLog, Stall

_TICK_S = 0.25
_LATE_S = 0.5
# A lab that gets this many cores is not starved, however much load its agent adds.
_ENOUGH_CORES = 0.75
# A lab is starved if, over this many ticks, it got a small part of a core and mostly waited for one.
_STARVED_TICKS, _STARVED_CORES, _STARVED_WAITING = 4, 0.25, 0.6
_BUSY_IDLE_SHARE = 0.15
# The tolerated pause, and the tolerated starvation: seconds in one gate, and share of the agent's window.
_PAUSE_S, _STARVATION_S, _WINDOW_SHARE = 2, 10, 0.2
_SLOW_REQUEST_S = 0.9
_DELAY = "delay"


@dataclass(frozen=True)
class Tick:
    started: float
    ended: float
    # The increase of the nodes' scheduling counters during the tick.
    nodes: Scheduling
    # For how long the supervisor itself did not run.
    late_s: float = 0
    controller_is_busy: bool = False

    @property
    def seconds(self) -> float:
        return self.ended - self.started

    @property
    def is_paused(self) -> bool:
        return self.nodes.paused or self.late_s > _LATE_S

    @property
    def lost_s(self) -> float:
        if self.is_paused:
            return self.seconds
        is_short = self.nodes.used_s < _ENOUGH_CORES * self.seconds
        return min(self.nodes.waited_s, self.seconds) if is_short else 0


def stall_in(ticks: Sequence[Tick]) -> Stall | None:
    """Return the stall that the last tick belongs to, if there is one.

    Load that the agent creates is never starvation, because it raises the CPU time that the lab gets. A quota
    that the agent sets inside a node is not starvation either, because it leaves the controller idle.
    """
    last, seconds = ticks[-1], sum(tick.seconds for tick in ticks)
    if last.is_paused:
        return Stall(last.started, last.ended, "paused")
    if (
        len(ticks) >= _STARVED_TICKS
        and sum(tick.nodes.used_s for tick in ticks) < _STARVED_CORES * seconds
        and sum(tick.nodes.waited_s for tick in ticks) > _STARVED_WAITING * seconds
        and all(tick.controller_is_busy or tick.nodes.throttled for tick in ticks[1:])
    ):
        return Stall(ticks[0].started, last.ended, "starved")
    return None


class StallDetector:
    """A thread of the supervisor. It adds stalls to the probe log, and counts the time that the lab lost."""

    def __init__(self, folder: Path, sample: Callable[[], Scheduling]) -> None:
        self._probe_log = ProbeLog(folder)
        self._delay = folder / _DELAY
        self._sample = sample
        self._seen_until = 0.0
        self._ticked = threading.Condition()
        self._thread = threading.Thread(target=self._sample_forever, daemon=True)

    def start(self) -> None:
        self._delay.write_text("0")
        self._thread.start()

    def stalls(self) -> list[Stall]:
        """Wait for a fresh sample first: after a pause, other threads may wake before the sampling thread."""
        with self._ticked:
            fresh_by = time.time() - _TICK_S - _LATE_S
            self._ticked.wait_for(lambda: self._seen_until >= fresh_by or not self._thread.is_alive(), 10)
        return self._probe_log.stalls()

    def _sample_forever(self) -> None:
        ticks: deque[Tick] = deque(maxlen=_STARVED_TICKS)
        before, (idle, total), lost = self._sample(), scheduling.idle_ticks(), 0.0
        while True:
            began, worked = time.monotonic(), time.process_time()
            time.sleep(_TICK_S)
            now, (idle_now, total_now) = self._sample(), scheduling.idle_ticks()
            seconds, ended = time.monotonic() - began, time.time()
            gained = Scheduling(
                max(now.used_s - before.used_s, 0),
                max(now.waited_s - before.waited_s, 0),
                now.paused,
                max(now.throttled - before.throttled, 0),
            )
            late = seconds - _TICK_S - (time.process_time() - worked)  # another thread may hold the GIL
            busy = idle_now - idle <= _BUSY_IDLE_SHARE * (total_now - total)
            ticks.append(Tick(ended - seconds, ended, gained, late, busy))
            before, idle, total = now, idle_now, total_now
            with suppress(OSError):  # the workload reports the error if the probe log cannot be written
                if stall := stall_in(ticks):
                    self._probe_log.add(stall)
                if ticks[-1].lost_s > 0.01:
                    lost += ticks[-1].lost_s
                    with self._delay.open("r+") as file:  # in place, so that a reader never finds it empty
                        file.write(f"{lost:015.3f}")
            with self._ticked:
                self._seen_until = ended
                self._ticked.notify_all()


class Deadline:
    """A deadline that counts only the time in which the lab could run. It waits at most `longest`."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self._delay = folder / _DELAY
        self._began = time.monotonic()
        self._seconds = seconds
        self._lost_before = self._lost()

    def has_passed(self) -> bool:
        waited = time.monotonic() - self._began
        return waited >= min(self._seconds + self._lost() - self._lost_before, self.longest(self._seconds))

    @staticmethod
    def longest(seconds: float) -> float:
        """The longest wait. A lab that has not run for `seconds` by then counts as starved."""
        return seconds and 4 * seconds + 2 * _STARVATION_S

    def _lost(self) -> float:
        return float(self._delay.read_text()) if self._delay.exists() else 0


def merged(stalls: Iterable[Stall]) -> list[Stall]:
    whole: list[Stall] = []
    for stall in sorted(stalls, key=lambda stall: (stall.how, stall.started)):
        if whole and whole[-1].how == stall.how and stall.started <= whole[-1].ended + _TICK_S / 2:
            whole[-1] = replace(whole[-1], ended=max(whole[-1].ended, stall.ended))
        else:
            whole.append(stall)
    return whole


def explained(probes: Iterable[Probe], stalls: Iterable[Stall]) -> set[Probe]:
    """The failed requests that hung for a while, and spent at least half of that in a stall."""
    whole = merged(stalls)
    return {
        probe
        for probe in (probes if whole else ())
        if not probe.ok and (seconds := probe.ended - probe.started) >= _SLOW_REQUEST_S
        if _within(whole, (probe.started, probe.ended)) >= seconds / 2
    }


def doubt(stalls: Iterable[Stall], agent: Window, gate: Window, slowness: float) -> str | None:
    """Describe the stall that may have caused a failure in this gate, if there was one."""
    whole = merged(stalls)
    longest = max((_within([s], (agent[0], gate[1])) for s in whole if s.how == "paused"), default=0)
    if longest >= _PAUSE_S * slowness:
        return f"the controller stalled the lab for {longest:.0f} s"
    for window, share in ((gate, 0), (agent, _WINDOW_SHARE)):
        seconds = _within(whole, window)
        if seconds >= max(_STARVATION_S * slowness, share * (window[1] - window[0])):
            return f"the controller starved the lab of CPU time for {seconds:.0f} s"
    return None


def _within(stalls: Iterable[Stall], window: Window) -> float:
    return sum(max(min(stall.ended, window[1]) - max(stall.started, window[0]), 0) for stall in stalls)
