"""Labs of containers."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from infrabench.backends import images, virtual
from infrabench.backends.container import bare_machine, disk, nesting
from infrabench.backends.container.machine import ContainerMachine
from infrabench.backends.container.overlay import Overlay
from infrabench.backends.container.volume import LoopVolume
from infrabench.core import pace
from infrabench.core.wait import parallel_map
from infrabench.lab import host as controller
from infrabench.lab import identity, network, scheduling
from infrabench.lab.backend import ENTRY_IMAGE, BootSource
from infrabench.lab.debian import ID_BASE
from infrabench.lab.lab import Lab
from infrabench.results.events import Note
from infrabench.scenario.model import Node, Scenario, Stack

# A snapshot's folder for the nodes' files. Beside its other folders, a node could not be named "keys".
_LAYERS = "layers"


class ContainerCluster:
    def __init__(self, lab: Lab, scenario: Scenario, boot_source: BootSource) -> None:
        assert boot_source.image is not None
        image = images.layers(boot_source.image)
        hosts = network.plan_for(scenario)
        self.inventory = virtual.make_inventory(lab, hosts, boot_source)
        self._lab = lab
        self._keys = virtual.keys_of(lab)
        # Nodes without a snapshot only build one. No agent sees them, so their disks have no size limit.
        wanted = {node.name: node.storage_mb for node in scenario.nodes}
        sizes = disk.sizes(wanted, controller.free_mb(lab.folder)) if boot_source.snapshot else {}
        self._overlays = {name: Overlay(lab, name, sizes.get(name)) for name in hosts}
        self._volumes = {
            node.name: [
                LoopVolume(
                    lab, volume, Path(f"{self._overlays[node.name].root}.volume{at}"), node.nested_containers
                )
                for at, volume in enumerate((*node.volumes, *nesting.volumes_for(node)))
            ]
            for node in scenario.nodes
        }
        if any(node.nested_containers for node in scenario.nodes):
            nesting.raise_inotify_limit()

        def create(node: Node) -> ContainerMachine:
            overlay, host = self._overlays[node.name], hosts[node.name]
            if wanted_image := scenario.layout.task_image:
                keys = self._keys
                return bare_machine.create(
                    lab, node, host, keys, boot_source, ENTRY_IMAGE, wanted_image, overlay
                )
            if boot_source.snapshot:
                overlay.mount([boot_source.snapshot / _LAYERS / node.name, *image])
            else:
                overlay.mount(image)
                identity.write_files(overlay.root, identity.node_files(self._keys, host, hosts), ID_BASE)
            for volume in self._volumes[node.name]:
                volume.mount(boot_source.snapshot)
            mounts = [volume.option for volume in self._volumes[node.name]]
            return ContainerMachine(lab, node, host, overlay.root, mounts)

        self.machines = dict(zip(hosts, parallel_map(create, scenario.nodes), strict=True))
        self.simulators = virtual.make_bmcs(lab, self.inventory, self.machines, scenario.layout.bmc_login)
        self.bmcs, self.bmc_password = self.simulators.power, self.simulators.password

    def start(self) -> None:
        parallel_map(lambda machine: machine.on(), self.machines.values())
        self.simulators.start()

    def attach(self, shells: Mapping[str, object]) -> None:
        """Containers share the controller's clock, so there is nothing to set."""

    def scheduling(self) -> scheduling.Scheduling:
        return scheduling.of_containers(self._lab.name, self._lab.private.glob("*.pid"))

    def revoke(self) -> None:
        self.simulators.stop()

    def save(self, folder: Path, seconds: float) -> None:
        self.simulators.stop()
        parallel_map(lambda machine: machine.shut_down(seconds), self.machines.values())
        (folder / _LAYERS).mkdir()
        for name, overlay in self._overlays.items():
            overlay.detach(folder / _LAYERS / name)
            for volume in self._volumes[name]:
                volume.save(folder)
        shutil.copytree(self._keys, folder / "keys")


class ContainerBackend:
    name = "container"
    sealed = True
    hardware = None

    @property
    def slowness(self) -> float:
        return pace.slowness()

    def image(self, stack: Stack, seconds: float, note: Note) -> Path:
        return images.stack_image(stack, seconds, note)

    def enclose(self, lab: Lab, scenario: Scenario, note: Note) -> list[str]:
        return network.seal(lab, network.plan_for(scenario).values())

    def create(self, lab: Lab, scenario: Scenario, boot_source: BootSource) -> ContainerCluster:
        return ContainerCluster(lab, scenario, boot_source)
