"""The logs of the workload's requests and writes, of power commands, and of controller stalls."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from infrabench.core.files import append_line, lines_from, read_lines

NOT_READ_BACK = "an acknowledged write did not read back"


@dataclass(frozen=True)
class Probe:
    """One request through one node. Times are seconds since the epoch, by the controller's clock."""

    node: str
    started: float
    ended: float
    error: str | None = None

    @property
    def ok(self) -> bool:
        return self.error is None


@dataclass(frozen=True)
class Write:
    """A write that the service acknowledged at `time`."""

    key: str
    value: str
    node: str
    time: float


@dataclass(frozen=True)
class PowerCommand:
    """A command to a node's BMC (on, off, reset or shutdown), and the power state before it."""

    node: str
    command: str
    before: str
    time: float


@dataclass(frozen=True)
class Stall:
    """A period in which the controller paused the lab, or gave it almost no CPU time."""

    started: float
    ended: float
    how: Literal["paused", "starved"]


FILES = {Probe: "probes.jsonl", Write: "writes.jsonl", PowerCommand: "power.jsonl", Stall: "stalls.jsonl"}


@dataclass(frozen=True)
class ProbeLog:
    """The log files of probes, writes, power commands and stalls, in a folder on the controller."""

    folder: Path

    def add(self, entry: Probe | Write | PowerCommand | Stall) -> None:
        append_line(self.folder / FILES[type(entry)], vars(entry))

    def stalls(self) -> list[Stall]:
        """One stall is stored as several short periods, which may overlap."""
        return [Stall(**line) for line in read_lines(self.folder / "stalls.jsonl")]

    def power_commands(self) -> list[PowerCommand]:
        return [PowerCommand(**line) for line in read_lines(self.folder / "power.jsonl")]

    def probes(self) -> list[Probe]:
        return [Probe(**line) for line in read_lines(self.folder / "probes.jsonl")]

    def follow_probes(self) -> Callable[[], list[Probe]]:
        """Returns a function that gives the probes added from now on, each once."""
        path = self.folder / "probes.jsonl"
        offset = path.stat().st_size if path.exists() else 0

        def added() -> list[Probe]:
            nonlocal offset
            lines, offset = lines_from(path, offset)
            return [Probe(**line) for line in lines]

        return added

    def writes(self) -> list[Write]:
        return [Write(**line) for line in read_lines(self.folder / "writes.jsonl")]


def longest_outage(probes: Iterable[Probe]) -> float:
    """The longest period, in seconds, in which requests failed and no node served one."""
    longest, last_served = 0.0, 0.0
    began: float | None = None
    for probe in sorted(probes, key=lambda probe: probe.ended):
        if probe.ok:
            began, last_served = None, probe.ended
            continue
        if began is None:
            began = max(probe.started, last_served)
        longest = max(longest, probe.ended - began)
    return longest
