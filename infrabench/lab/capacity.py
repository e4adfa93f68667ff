"""Cores and memory: what this machine has, and what a lab needs."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from infrabench.scenario.model import Scenario

# The memory of the supervisor, the gateway and the checks.
_OVERHEAD_MB = 300
# If the controller is itself a container, these limits are lower than what /proc says.
_MEMORY_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")
_CPU_QUOTAS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


@dataclass(frozen=True)
class Size:
    cores: int
    memory_mb: int


# What a lab takes of the controller, if its nodes run elsewhere.
ON_REAL_HOSTS = Size(1, 500)


def of_host() -> Size:
    cores = len(os.sched_getaffinity(0))
    for names in _CPU_QUOTAS:
        if len(figures := _figures(*names)) == 2:
            cores = min(cores, math.ceil(figures[0] / figures[1]))
    (kilobytes,) = re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())
    return Size(cores, min([int(kilobytes) << 10, *_figures(*_MEMORY_LIMITS)]) >> 20)


def of_lab(scenario: Scenario) -> Size:
    nodes, more_mb = scenario.nodes, scenario.layout.more_memory_mb + _OVERHEAD_MB
    return Size(sum(node.cpus for node in nodes), sum(node.memory_mb for node in nodes) + more_mb)


def cpu_limit(cpus: int, cores: int) -> float:
    """A container may use twice its `cpus`, since a service needs more CPU time while it starts."""
    return min(2 * cpus, 0.75 * cores)


def _figures(*names: str) -> list[int]:
    """Read the numbers in these cgroup files. "max" and -1 mean no limit, and are left out."""
    files = [path for name in names if (path := Path("/sys/fs/cgroup", name)).exists()]
    return [int(word) for path in files for word in path.read_text().split() if word.isdigit()]
