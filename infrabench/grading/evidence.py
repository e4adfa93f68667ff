"""What the supervisor knows, handed to the process that runs a gate's checks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from infrabench.lab.inventory import Inventory
from infrabench.lab.power import Power
from infrabench.scenario.model import Scenario

Window = tuple[float, float]


@dataclass(frozen=True)
class Evidence:
    scenario: Scenario
    inventory: Inventory
    bmcs: Mapping[str, Power]
    # Holds the ledger and the surveys.
    folder: Path
    asked_at: float
    described: Any = None
    # One in a trial. A lab that is verified again and again has one before each verification.
    agent_windows: tuple[Window, ...] = ()
    live_window: Window | None = None
    # Requests that began to fail in these stretches are not the agent's doing.
    blameless: tuple[Window, ...] = ()
    # The nodes that have a fault which was injected by hand.
    broken_by_hand: frozenset[str] = frozenset()
    # True while invariants are tried on the untouched incident, whose state is not recorded yet.
    untouched: bool = False
