"""The pytest fixture `gpus`. It reads the records that the simulation keeps in the lab's folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from infrabench.core import records
from infrabench.scenario.model import Scenario


@dataclass(frozen=True)
class Condition:
    """The state of one GPU."""

    serial: str
    # The cause of each fault that the GPU has, and the mildest remedy for that fault.
    faults: Mapping[str, str]


class Gpus:
    """The state of the simulated GPUs on the controller. The agent cannot forge it from a node."""

    def __init__(self, folder: Path, scenario: Scenario) -> None:
        self._folder = folder
        self.nodes = [node.name for node in scenario.nodes if "gpus" in node.devices]

    def of(self, node: str) -> list[Condition]:
        """The list is empty for a node without simulated GPUs."""
        path = record_path(self._folder, node)
        return records.read(list[Condition], path) if path.exists() else []


def record_path(folder: Path, node: str) -> Path:
    return folder / f"gpus-{node}.json"
