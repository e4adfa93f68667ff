"""The cgroup that bounds a sandbox's memory, processes and CPU time."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from infrabench.core.errors import HostError, InputError
from infrabench.lab import capacity, cgroups
from infrabench.lab.lab import Lab

VARIABLE = "INFRABENCH_SANDBOX_MEMORY_MB"

_MEMORY_MB = 4096
_LEAST_MB = 64
_TASKS = 2048
_CPUS = 2
# Relative to a node's weight, so that an agent with many processes cannot starve the lab.
_CPU_WEIGHT_PERCENT = 20
_JOIN = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"'


def memory_mb() -> int:
    if not (written := os.environ.get(VARIABLE, "").strip()):
        return min(_MEMORY_MB, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 21)
    if not re.fullmatch(r"[0-9]{1,8}", written) or int(written) < _LEAST_MB:
        raise InputError(f"${VARIABLE}: cannot use {written[:40]!r}; write megabytes, at least {_LEAST_MB}")
    return int(written)


@dataclass(frozen=True)
class Group:
    # The folder of each cgroup controller. With cgroup v2, they are all the same.
    folders: dict[str, Path]

    @classmethod
    def create(cls, lab: Lab, megabytes: int) -> "Group":
        lab.journal.record("cgroup", lab.name)
        try:
            group = cls(cgroups.create(lab.name, "sandbox"))
            cgroups.limit(
                group.folders, megabytes, _TASKS, capacity.cpu_limit(_CPUS, capacity.of_host().cores)
            )
            cgroups.set_cpu_weight(group.folders, _CPU_WEIGHT_PERCENT)
        except (OSError, KeyError) as error:
            raise HostError(
                f"cannot limit the agent's sandbox ({error}); enable the cgroup controllers memory and pids"
            ) from None
        return group

    @property
    def prefix(self) -> list[str]:
        """The command prefix that runs a program in this cgroup."""
        return ["/bin/sh", "-c", _JOIN, "sandbox", *dict.fromkeys(map(str, self.folders.values())), "--"]

    def members(self) -> set[int]:
        return set(map(int, (self.folders["pids"] / "cgroup.procs").read_text().split()))

    def ran_out_of_memory(self) -> bool:
        return cgroups.oom_kills(self.folders["memory"]) > 0
