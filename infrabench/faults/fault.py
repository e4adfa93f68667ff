"""The interface of a kind of fault. docs/plugins.md has an example."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from infrabench.scenario.fault_keys import FaultKeys
from infrabench.scenario.model import FaultSpec, Node, Scenario

if TYPE_CHECKING:  # validation imports the faults, and must not wait for paramiko
    from infrabench.lab.backend import Cluster, Machine
    from infrabench.lab.device import Simulation
    from infrabench.lab.lab import Lab
    from infrabench.lab.ssh import Shell

# Every fault inside a node uses this. A fault that changes it therefore overlaps all of them.
WHOLE_NODE = "the node's system"


@dataclass(frozen=True, kw_only=True)
class Target:
    """The node that one fault acts on, and the lab around it."""

    spec: FaultSpec
    node: Node
    shell: "Shell"
    # The simulations of the node's devices, by the device's name.
    devices: Mapping[str, "Simulation"]
    cluster: "Cluster"
    lab: "Lab"
    scenario: Scenario
    # Six characters that are different for each injection. Put them in the names of what the fault creates.
    tag: str

    @property
    def label(self) -> str:
        return f"{self.spec.kind} on {self.node.name}"

    @property
    def machine(self) -> "Machine":
        return self.cluster.machines[self.node.name]


class Fault(FaultKeys):
    """The name of its entry point is its `kind`, and its fields are its other keys.

    Each injection has a new instance, which keeps its state in attributes that start with an underscore.
    `fault list` does not show the value of a field that has `repr=False`.
    """

    # Whether it can be checked and healed while its node is off.
    outside_node: ClassVar[bool] = False
    # True if `heal` puts back what `inject` found. False if it makes the thing work, whatever else broke it.
    restores: ClassVar[bool] = True
    # True if it can neither destroy a write, nor make a service deny that it has one.
    spares_data: ClassVar[bool] = False
    # False if `prevents_login` is always right. Otherwise, a login is tried after a fault on the entry node.
    may_prevent_login: ClassVar[bool] = True

    @abstractmethod
    def inject(self, target: Target) -> None: ...

    @abstractmethod
    def is_active(self, target: Target) -> bool: ...

    @abstractmethod
    def heal(self, target: Target) -> None:
        """Undo the fault. This is also called after an `inject` that failed part of the way."""

    def changes(self, target: Target) -> set[str]:
        """Name what the fault changes. Two faults that change the same thing are undone together."""
        return {WHOLE_NODE}

    def uses(self, target: Target) -> set[str]:
        """Name what the fault needs or restarts, but leaves as it was. Many faults may use one thing."""
        return set()
