"""What a source of nodes must do. Nothing above this layer knows which one it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from infrabench.lab.lab import Lab
from infrabench.lab.power import Power
from infrabench.lab.site import Site
from infrabench.results.events import Note
from infrabench.scenario.model import Node, Stack


@dataclass(frozen=True)
class Origin:
    """What the nodes start from, and so which of the stack's steps are still to run."""

    image: Path | None = None
    snapshot: Path | None = None

    @property
    def steps(self) -> tuple[str, ...]:
        if self.snapshot:
            return ()
        return ("configure", "load") if self.image else ("install", "configure", "load")


@dataclass(frozen=True)
class Diagnosis:
    """One line of `doctor`."""

    subject: str
    ok: bool
    detail: str


class Machine(Power, Protocol):
    def reboot(self, seconds: float) -> None:
        """Reboot in order, asked from outside where the backend can. Returns once the new boot has begun."""

    def console(self) -> str:
        """The end of what the node printed while it booted."""


class Cluster(Protocol):
    """A lab's nodes. It lives in the supervisor."""

    @property
    def site(self) -> Site: ...

    @property
    def machines(self) -> Mapping[str, Machine]: ...

    def save(self, folder: Path, seconds: float) -> None:
        """Turn the nodes into a snapshot in `folder`. They are of no further use."""


class Backend(Protocol):
    name: str
    # The `needs` of a scenario that it meets.
    provides: frozenset[str]
    sealed: bool

    def diagnose(self) -> list[Diagnosis]:
        """Whether this host can run it. Changes nothing."""

    def image(self, stack: Stack, seconds: float, note: Note) -> Path | None:
        """The cached result of `install`. None where nodes have no images, and so no snapshots."""

    def enclose(self, lab: Lab, nodes: Sequence[Node]) -> None:
        """Make the place in which the lab's supervisor will run."""

    def inside(self, lab: Lab) -> list[str]:
        """The prefix that runs a command in that place."""

    def create(self, lab: Lab, nodes: Sequence[Node], origin: Origin) -> Cluster:
        """Make the nodes, powered off."""
