"""The interface of simulated hardware that a node can have. docs/plugins.md has an example."""

from pathlib import Path
from typing import Any, ClassVar, Protocol

from infrabench import plugins
from infrabench.lab.backend import Cluster
from infrabench.lab.runner import Runner
from infrabench.scenario.device_keys import DeviceKeys
from infrabench.scenario.keys import plugin
from infrabench.scenario.model import Node


class Simulation(Protocol):
    """The part of one node's device that runs in the supervisor. The device's faults act on it."""

    def connect(self) -> None:
        """Start to serve the node, and return at once. The node may not have booted yet."""

    def lost_power(self) -> None:
        """Take note of a power cut that no simulated BMC has recorded."""


class Device(DeviceKeys):
    """The name of its entry point is its key in a node of scenario.yaml. Its fields are that key's keys."""

    # What messages call such hardware, in the plural.
    label: ClassVar[str] = "devices"
    # The class of the pytest fixture of the same name. It is called with the lab's folder and the scenario.
    fixture: ClassVar[type | None] = None

    def variables(self) -> dict[str, Any]:
        """Return the Ansible variable `node_NAME`. It is empty on a node without the device."""
        return self.model_dump(mode="json")

    def simulate(self, node: str, folder: Path, cluster: Cluster) -> Simulation | None:
        """`folder` is the lab's. A simulation leaves there what its fixture reads."""
        return None

    @staticmethod
    def find_real(host: Runner) -> list[str]:
        """Describe each real device of this kind on a host. The inventory must then allow a simulated one."""
        return []


def device_types() -> dict[str, type[Device]]:
    return {name: device_type(name) for name in plugins.names("devices")}


def device_type(name: str) -> type[Device]:
    return plugin("devices", name, Device)


def devices_of(node: Node) -> dict[str, Device]:
    return {name: device_type(name).model_validate(values) for name, values in node.devices.items()}


def simulations_of(node: Node, folder: Path, cluster: Cluster) -> dict[str, Simulation]:
    made = {name: device.simulate(node.name, folder, cluster) for name, device in devices_of(node).items()}
    return {name: simulation for name, simulation in made.items() if simulation}
