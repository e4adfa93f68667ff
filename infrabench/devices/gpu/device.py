"""The device `gpus`: its keys in scenario.yaml, and where the rest of it is."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from infrabench.devices.gpu import real
from infrabench.devices.gpu.fixture import Gpus
from infrabench.devices.gpu.profile import MODELS, profile
from infrabench.lab.backend import Cluster
from infrabench.lab.device import Device, Simulation
from infrabench.lab.runner import Runner
from infrabench.scenario.keys import one_of
from infrabench.scenario.model import Stack


class GpuDevice(Device):
    """Simulated GPUs, for the gpu role."""

    model: Annotated[str, one_of(MODELS)]
    count: int = Field(8, ge=1, le=8)
    label = "GPUs"
    fixture = Gpus

    def problems(self, stack: Stack) -> Iterator[str]:
        if not any(folder.name == "gpu" for folder in stack.sources):
            yield "they need a driver; add gpu to stack.roles"

    def variables(self) -> dict[str, Any]:
        return super().variables() | {"vendor": profile(self.model).vendor}

    def simulate(self, node: str, folder: Path, cluster: Cluster) -> Simulation:
        from infrabench.devices.gpu.simulation import GpuSimulation  # slow to import

        return GpuSimulation(node, folder, cluster, model=self.model, count=self.count)

    @staticmethod
    def find_real(host: Runner) -> list[str]:
        return real.find(host)
