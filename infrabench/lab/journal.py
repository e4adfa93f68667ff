"""The list of a lab's resources. Each is recorded before it is made, so that teardown can undo it."""

import os
import re
import secrets
from collections import ChainMap
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from infrabench import plugins
from infrabench.core.errors import HostError, InfrabenchError
from infrabench.core.files import append_line, read_lines
from infrabench.lab import cgroups, host, processes

NAMESPACES = Path("/run/netns")
_ON_NODES = ("fault", "tool")
# Removes the resource of this name, and is safe to repeat. It may return warnings for the operator.
Undo = Callable[[str], list[str] | None]


@dataclass(frozen=True)
class Cleanup:
    """A backend's part in the teardown of a lab."""

    # The function for each kind of journal entry that the backend adds.
    undo: Mapping[str, Undo] = field(default_factory=dict)
    # Teardown first kills the lab's processes, except these. They are left to `undo`.
    spares: processes.Match = lambda process: False
    # Teardown then waits up to 20 seconds for these processes to finish.
    waits_for: processes.Match = lambda process: False


def cleanups() -> list[Cleanup]:
    """Every backend takes part, because a lab that builds an image belongs to none."""
    found = []
    for name in plugins.names("backends"):
        with suppress(HostError, AttributeError):  # a broken plugin must not prevent a teardown
            found.append(plugins.load("backends", name).cleanup)
    return found


@dataclass(frozen=True)
class Journal:
    path: Path
    lab_id: str

    def record(self, kind: str, name: str | Path, **details: str) -> None:
        append_line(self.path, {"kind": kind, "name": str(name), **details})

    def undo(self) -> list[str]:
        """Undo the entries in reverse order. Every entry is tried, and each is safe to repeat.

        Returns warnings about resources that were released in a bad state, such as quarantined hosts.
        """
        problems, warnings = [], []
        undos = ChainMap(_UNDO, *(dict(cleanup.undo) for cleanup in cleanups()))
        for kind, name in dict.fromkeys((e["kind"], e["name"]) for e in reversed(read_lines(self.path))):
            if kind in _ON_NODES:
                continue  # these vanish with a virtual node, and a backend of real hosts heals them itself
            try:
                if self.lab_id not in name:
                    raise HostError("not a resource of this lab; remove that line of the journal")
                if kind not in undos:
                    raise HostError("no installed backend knows this kind; install the one that made the lab")
                warnings += undos[kind](name) or []
            except (InfrabenchError, OSError) as error:
                problems.append(f"{kind} {name}: {error}")
        if problems:
            raise HostError(f"{self.path}: could not undo {'; '.join(problems)}; try `infrabench lab clean`")
        return warnings

    def on_nodes(self) -> list[dict[str, str]]:
        """The faults and tools on the nodes. Healed faults are left out: a second undo could do damage."""
        entries = [entry for entry in read_lines(self.path) if entry["kind"] in _ON_NODES]
        healed = {entry["id"] for entry in entries if "healed" in entry}
        return [entry for entry in entries if entry.get("id") not in healed]

    def record_fault(self, name: str, node: str, **undo: str) -> Callable[[], None]:
        """Returns the function to call once the fault is healed."""
        details = {"node": node, "id": secrets.token_hex(6)}
        self.record("fault", name, **details, **undo)
        return lambda: self.record("fault", name, **details, healed="yes")


def remove_tree(*paths: str | Path) -> None:
    """Remove folders that have nothing mounted in them."""
    if mounted := [point for point in _mount_points() if any(map(Path(point).is_relative_to, paths))]:
        raise HostError(f"{mounted[0]} is still mounted")
    host.run(["rm", "-rf", "--one-file-system", "--", *paths], seconds=600)


def unmount(path: str | Path) -> None:
    if str(path) in _mount_points():
        host.run(["umount", "--lazy", path])


def _mount_points() -> list[str]:
    lines = os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).splitlines()
    return [re.sub(r"\\([0-7]{3})", lambda m: chr(int(m[1], 8)), line.split(" ")[4]) for line in lines]


def _remove_namespace(name: str) -> None:
    path = NAMESPACES / name
    if path.exists():
        processes.end(processes.in_namespace(path), f"processes in namespace {name}")
        host.run(["ip", "netns", "delete", name])


_UNDO: dict[str, Undo] = {
    "processes": lambda name: processes.end(processes.tagged(name), f"processes of lab {name}"),
    "folder": remove_tree,
    "namespace": _remove_namespace,
    "mount": unmount,
    "cgroup": cgroups.remove,
}
