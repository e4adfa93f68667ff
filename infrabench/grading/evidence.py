"""The facts that the supervisor passes to the process that runs a gate's checks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from infrabench.core.errors import HostError
from infrabench.lab.inventory import Inventory
from infrabench.lab.node_state import NodeStates
from infrabench.lab.power import Power
from infrabench.scenario.model import Scenario

Window = tuple[float, float]

NEEDS_LAB = "it needs a running lab"


@dataclass(frozen=True)
class Evidence:
    scenario: Scenario
    inventory: Inventory
    bmcs: Mapping[str, Power]
    # The folder that holds the probe log and the recorded node states.
    folder: Path
    asked_at: float
    described: Any = None
    # A trial has one window. A lab that is verified several times has one before each verification.
    agent_windows: tuple[Window, ...] = ()
    live_window: Window | None = None
    # The agent is not blamed for requests that began to fail in these periods.
    blameless: tuple[Window, ...] = ()
    # The nodes that have a fault which was injected by hand.
    broken_by_hand: frozenset[str] = frozenset()
    # True while the invariants run before the agent starts, when the incident's state is not yet recorded.
    untouched: bool = False
    # Set if the lab is gone, and the checks run on a stored trial.
    stored_states: NodeStates | None = None

    def require_lab(self) -> None:
        if self.stored_states is not None:
            raise HostError(NEEDS_LAB)
