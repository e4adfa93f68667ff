"""Faults of a virtual disk: `disk-slow` and `disk-failing`."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field

from infrabench.core.errors import HostError
from infrabench.core.text import suggest
from infrabench.faults.fault import Fault, Target
from infrabench.lab.hardware import Disks
from infrabench.scenario.fault_keys import Lookup
from infrabench.scenario.keys import Text
from infrabench.scenario.model import Node

_OPERATIONS = {"reads": ("read",), "writes": ("write",), "all": ("read", "write")}


class _DiskFault(Fault):
    disk: Text = Field(description="One of the node's disks.")
    other_disks: ClassVar[tuple[str, ...]] = ()
    outside_node = True
    restores = False

    def resolve(self, node: Node, lookup: Lookup) -> dict[str, Any]:
        return {"disk": self.disk.lower()}

    def problems(self, node: Node) -> Iterator[tuple[str, str]]:
        disks = [*self.other_disks, *(disk.name for disk in node.disks)]
        if self.disk not in disks:
            remedy = f"add it to the node's disks, or {suggest(self.disk, disks)}"
            yield "disk", f"{node.name} has no such disk; {remedy}"

    def needs(self, node: Node) -> set[str]:
        return {"virtual-disks"}

    def changes(self, target: Target) -> set[str]:
        return {f"{target.spec.kind} {self.disk}"}


class DiskSlow(_DiskFault):
    """Throttles a disk."""

    disk: Text = Field(description="One of the node's disks, or root.")
    iops: int = Field(5, ge=1, le=1_000_000, description="Requests a second that it still serves.")
    other_disks = ("root",)
    spares_data = True

    def inject(self, target: Target) -> None:
        _disks(target).set_iops(self.disk, self.iops)

    def is_active(self, target: Target) -> bool:
        return _disks(target).iops(self.disk) == self.iops

    def heal(self, target: Target) -> None:
        _disks(target).set_iops(self.disk, 0)


class DiskFailing(_DiskFault):
    """Answers a disk's requests with I/O errors."""

    fails: Literal["reads", "writes", "all"] = Field("all", description="Which requests get an I/O error.")

    def inject(self, target: Target) -> None:
        _disks(target).set_failing(self.disk, _OPERATIONS[self.fails])

    def is_active(self, target: Target) -> bool:
        return _disks(target).is_failing(self.disk)

    def heal(self, target: Target) -> None:
        _disks(target).set_failing(self.disk, ())


def _disks(target: Target) -> Disks:
    if not isinstance(target.machine, Disks):
        raise HostError(f"{target.label}: this backend's nodes cannot have that fault")
    return target.machine
