"""The CPU time that a lab's nodes got from the controller's kernel, and how long they waited for it."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from infrabench.lab import cgroups

_CGROUPS = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Scheduling:
    """The counters only grow, until a node loses its power."""

    used_s: float = 0
    waited_s: float = 0
    # Whether a node is frozen or stopped, in a way that is not possible from inside it.
    paused: bool = False
    # How often a CPU quota on a whole node, on the lab or on the controller has throttled the nodes.
    throttled: int = 0


def of_containers(group: str, pid_files: Iterable[Path]) -> Scheduling:
    """The agent may freeze and throttle the cgroups inside a node, so those are not read."""
    unified = (_CGROUPS if cgroups.is_unified() else _CGROUPS / "unified") / group
    frozen = any(
        _number(folder / "cgroup.events", r"frozen (\d)") for folder in _with_children(unified)
    ) or any(
        _read(folder / "freezer.state").startswith("F")
        for folder in _with_children(_CGROUPS / "freezer" / group)
    )
    quotas = [cgroups.cpu_root(), *_with_children(cgroups.cpu_root() / group)]
    return Scheduling(
        _number(unified / "cpu.stat", r"usage_usec (\d+)") / 1e6,
        _number(unified / "cpu.pressure", r"full .*total=(\d+)") / 1e6,
        frozen or any(map(_is_stopped, _processes(pid_files))),  # init ignores SIGSTOP from inside
        sum(_number(folder / "cpu.stat", r"nr_throttled (\d+)") for folder in quotas),
    )


def of_virtual_machines(pid_files: Iterable[Path]) -> Scheduling:
    processes = _processes(pid_files)
    threads = [
        [int(word) / 1e9 for word in words[:2]]
        for process in processes
        for thread in _with_children(process / "task")[1:]
        if (words := _read(thread / "schedstat").split())
    ]
    return Scheduling(
        sum(ran for ran, _ in threads),
        sum(waited for _, waited in threads),
        any(map(_is_stopped, processes)),
        _number(cgroups.cpu_root() / "cpu.stat", r"nr_throttled (\d+)"),
    )


def idle_ticks() -> tuple[int, int]:
    """The controller's idle clock ticks so far, and all of them."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split(None, 9)[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def _processes(pid_files: Iterable[Path]) -> list[Path]:
    return [Path("/proc", pid) for file in pid_files if (pid := _read(file).strip())]


def _is_stopped(process: Path) -> bool:
    return _read(process / "stat").rpartition(") ")[2].startswith("T")


def _with_children(folder: Path) -> list[Path]:
    with suppress(OSError):
        return [folder, *(Path(child) for child in os.scandir(folder) if child.is_dir())]
    return []


def _number(path: Path, pattern: str) -> int:
    return int(found[1]) if (found := re.search(pattern, _read(path))) else 0


def _read(path: Path) -> str:
    """Returns "" for a node that is off, and for a counter that this kernel does not keep."""
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""
