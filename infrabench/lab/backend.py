"""What a source of nodes must do. Nothing above this layer knows which one it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.power import Power, Switch
from infrabench.lab.scheduling import Scheduling
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario, Stack

if TYPE_CHECKING:
    from infrabench.lab.ssh import Shell


@dataclass(frozen=True)
class BootSource:
    """What the nodes start from. Unless it is a snapshot, the stack is installed and no more."""

    image: Path | None = None
    snapshot: Path | None = None
    # A `docker` task's own image, beside which ours only lends its tools.
    task_image: Path | None = None

    @property
    def steps(self) -> tuple[str, ...]:
        return () if self.snapshot else ("configure", "load")


class Machine(Switch, Protocol):
    # What this machine needs for a boot, if that is more than the scenario allows.
    boot_s: float

    def reboot(self, seconds: float) -> None:
        """Reboot in order, asked from outside where the backend can. Returns once the new boot has begun."""

    def console(self) -> str:
        """The end of what the node printed while it booted."""


class Cluster(Protocol):
    """A lab's nodes. It lives in the supervisor."""

    @property
    def inventory(self) -> Inventory: ...

    @property
    def machines(self) -> Mapping[str, Machine]: ...

    @property
    def bmcs(self) -> Mapping[str, Power]:
        """The controller's way to each node's BMC. Checks get a pickled copy."""

    @property
    def bmc_password(self) -> str:
        """For the agent, and for this lab alone."""

    def start(self) -> None:
        """Boot the nodes, or resume them."""

    def attach(self, shells: Mapping[str, "Shell"]) -> None:
        """Called once the stack runs, before any client connects."""

    def scheduling(self) -> Scheduling:
        """Quick, and from any thread. Nodes that do not run on the controller have nothing to report."""

    def revoke(self) -> None:
        """Take the BMCs away from the agent, for good."""

    def save(self, folder: Path, seconds: float) -> None:
        """Turn the nodes into a snapshot in `folder`. They are of no further use."""


class Backend(Protocol):
    """Pickled, and sent to the supervisor through a pipe."""

    @property
    def name(self) -> str: ...

    @property
    def sealed(self) -> bool: ...

    @property
    def slowness(self) -> float:
        """See `core.pace`."""

    @property
    def hardware(self) -> object:
        """What else a snapshot depends on, beside its image and its scenario."""

    def image(self, stack: Stack, seconds: float, note: Note) -> Path | None:
        """The cached result of `install`. None where nodes have no images, and so no snapshots."""

    def enclose(self, lab: Lab, scenario: Scenario, note: Note) -> list[str]:
        """Make the place in which the lab's supervisor will run. Returns the prefix that runs it there."""

    def create(self, lab: Lab, scenario: Scenario, boot_source: BootSource) -> Cluster: ...


@runtime_checkable
class RealHosts(Protocol):
    """A backend whose nodes are somebody's machines."""

    def plan(self, scenario: Scenario) -> dict[str, list[str]]:
        """What a lab would do to each, in order."""
