"""Labs of containers."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from infrabench.core.wait import side_by_side
from infrabench.lab import host, identity, images, network
from infrabench.lab.backend import Diagnosis, Origin
from infrabench.lab.container.machine import ContainerMachine
from infrabench.lab.container.overlay import Overlay
from infrabench.lab.debian import ID_BASE
from infrabench.lab.lab import Lab
from infrabench.lab.site import Site
from infrabench.results.events import Note
from infrabench.scenario.model import Node, Stack

# Each program, and the Debian package that has it.
_PROGRAMS = {
    "podman": "podman",
    "runc": "runc",  # crun refuses hybrid cgroups
    "mmdebstrap": "mmdebstrap",
    "ip": "iproute2",
    "nsenter": "util-linux",
    "mount": "mount",
    "sysctl": "procps",
    "ssh": "openssh-client",
}


class ContainerCluster:
    def __init__(self, lab: Lab, nodes: Sequence[Node], origin: Origin) -> None:
        assert origin.image is not None
        image = images.layers(origin.image)
        hosts = network.plan(nodes)
        self._keys = lab.private / "keys"
        if origin.snapshot:
            shutil.copytree(origin.snapshot / "keys", self._keys)
        else:
            identity.make_keys(lab, self._keys, hosts)
        self.site = Site(hosts, str(self._keys / "controller"), str(self._keys / "known_hosts"))
        self._overlays = {node.name: Overlay(lab, node.name) for node in nodes}

        def create(node: Node) -> ContainerMachine:
            overlay = self._overlays[node.name]
            if origin.snapshot:
                overlay.mount([origin.snapshot / node.name, *image])
            else:
                overlay.mount(image)
                identity.write_files(
                    overlay.root, identity.node_files(self._keys, hosts[node.name], hosts), ID_BASE
                )
            return ContainerMachine(lab, node, hosts[node.name], overlay.root)

        self.machines = dict(zip(hosts, side_by_side(create, nodes), strict=True))

    def save(self, folder: Path, seconds: float) -> None:
        side_by_side(lambda machine: machine.shut_down(seconds), self.machines.values())
        for name, overlay in self._overlays.items():
            overlay.detach(folder / name)
        shutil.copytree(self._keys, folder / "keys")


class ContainerBackend:
    name = "container"
    provides: frozenset[str] = frozenset()
    sealed = True

    def diagnose(self) -> list[Diagnosis]:
        lines = [
            Diagnosis(program, bool(path := host.which(program)), path or f"not found; install {package}")
            for program, package in _PROGRAMS.items()
        ]
        limit = Path("/proc/sys/user/max_user_namespaces")
        allowed = limit.exists() and int(limit.read_text()) > 0
        remedy = "disabled; set the sysctl user.max_user_namespaces above 0"
        return [*lines, Diagnosis("user namespaces", allowed, "enabled" if allowed else remedy)]

    def image(self, stack: Stack, seconds: float, note: Note) -> Path:
        return images.stack_image(stack, seconds, note)

    def enclose(self, lab: Lab, nodes: Sequence[Node]) -> None:
        network.seal(lab, network.plan(nodes).values())

    def inside(self, lab: Lab) -> list[str]:
        return network.inside(lab)

    def create(self, lab: Lab, nodes: Sequence[Node], origin: Origin) -> ContainerCluster:
        return ContainerCluster(lab, nodes, origin)
