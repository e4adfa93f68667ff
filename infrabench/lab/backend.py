"""The interfaces of a backend, of its cluster and of one machine. `BackendKind` registers a backend."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.power import Power, Switch
from infrabench.lab.scheduling import Scheduling
from infrabench.results.events import Note
from infrabench.scenario.model import LearnedChurn, Scenario, Stack

if TYPE_CHECKING:
    from infrabench.lab.ssh import Shell

# The key in `BootSource.task_images` of the image that `Layout.task_image` asks for.
ENTRY_IMAGE = "main"


@dataclass(frozen=True)
class BootSource:
    """What the nodes start from. Without a snapshot, the stack is installed but not yet configured."""

    image: Path | None = None
    snapshot: Path | None = None
    # The images of a `docker` task's containers. With them, our image only provides sshd and Python.
    task_images: Mapping[str, Path] = field(default_factory=dict)
    # What the snapshot's nodes change by themselves, if the stack does not declare it.
    churn: LearnedChurn | None = None


class Machine(Switch, Protocol):
    # The seconds that this machine needs for a boot, if that is more than the scenario allows.
    boot_s: float

    def reboot(self, seconds: float) -> None:
        """Reboot cleanly, from outside the node if possible. Returns once the new boot has begun."""

    def console(self) -> str:
        """The end of what the node printed while it booted."""


class Cluster(Protocol):
    """A lab's nodes. The object exists in the supervisor."""

    @property
    def inventory(self) -> Inventory: ...

    @property
    def machines(self) -> Mapping[str, Machine]: ...

    @property
    def bmcs(self) -> Mapping[str, Power]:
        """The controller's client for each node's BMC. Checks get a pickled copy."""

    @property
    def bmc_password(self) -> str:
        """The agent's BMC password, which works only in this lab."""

    def start(self) -> None:
        """Boot the nodes, or resume them."""

    def attach(self, shells: Mapping[str, "Shell"]) -> None:
        """This is called once the stack runs, before any client connects."""

    def scheduling(self) -> Scheduling:
        """It must be quick and thread-safe. Nodes that do not run on the controller report zeros."""

    def revoke(self) -> None:
        """End the agent's access to the BMCs permanently."""

    def save(self, folder: Path, seconds: float) -> None:
        """Save the nodes as a snapshot in `folder`. They cannot be used afterwards."""


class Backend(Protocol):
    """The object is pickled and sent to the supervisor, so its class must be importable."""

    @property
    def name(self) -> str: ...

    @property
    def sealed(self) -> bool: ...

    @property
    def slowness(self) -> float:
        """How many times slower than real hardware the nodes are. See `core.pace`."""

    @property
    def hardware(self) -> object:
        """Whatever a snapshot depends on, besides its image and its scenario."""

    def image(self, stack: Stack, seconds: float, note: Note) -> Path | None:
        """Return the cached result of the `install` step, or None if there are no images or snapshots."""

    def enclose(self, lab: Lab, scenario: Scenario, note: Note) -> list[str]:
        """Prepare the lab's network. Returns the command prefix that runs the supervisor in it."""

    def create(self, lab: Lab, scenario: Scenario, boot_source: BootSource) -> Cluster: ...


@runtime_checkable
class RealHosts(Protocol):
    """A backend whose nodes are the operator's real machines."""

    def plan(self, scenario: Scenario) -> dict[str, list[str]]:
        """Return the steps that a lab would take on each host, for the operator to confirm."""


@runtime_checkable
class Divisible(Protocol):
    """A backend of real hosts that may have enough of them for several labs."""

    def parts(self) -> Mapping[frozenset[str], Backend]:
        """Return a backend for each lab that can run at once, by the names of its hosts."""
