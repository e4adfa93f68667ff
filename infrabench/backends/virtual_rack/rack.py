"""The rack's machines. They run under the rack's supervisor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from infrabench.backends import images, virtual
from infrabench.backends.container import disk
from infrabench.backends.container.machine import ContainerMachine
from infrabench.backends.container.overlay import Overlay
from infrabench.backends.virtual_rack import inventory_files, mirror
from infrabench.core.errors import HostError
from infrabench.core.text import suggest
from infrabench.core.wait import parallel_map, wait_until
from infrabench.lab import identity, network
from infrabench.lab.backend import BootSource
from infrabench.lab.debian import ID_BASE
from infrabench.lab.host import free_mb
from infrabench.lab.inventory import Host
from infrabench.lab.lab import Lab
from infrabench.lab.ssh import Shell
from infrabench.results.events import Note
from infrabench.scenario.model import Node
from infrabench.trial.supervisor import Caller, Request

_BOOT_S = 120


def plan(count: int, memory_mb: int, nic_names: Sequence[str]) -> tuple[list[Node], dict[str, Host]]:
    """Plan a jump host and the hosts behind it. Only the jump host is on the BMC network."""
    nodes = [Node(inventory_files.JUMP_HOST), *(Node(f"r{number + 1}", memory_mb) for number in range(count))]
    hosts = network.plan(nodes, nic_names or ("eno1", "enp5s0", "enp6s0"))
    if nic_names:  # a task that names its NICs expects the first node at the first address
        nics = [host.networks["cluster"] for host in hosts.values()]
        for host, nic in zip(list(hosts.values()), [nics[-1], *nics[:-1]], strict=True):
            hosts[host.name] = replace(host, networks={**host.networks, "cluster": nic})
    return nodes, hosts


class Rack:
    def __init__(
        self,
        lab: Lab,
        note: Note,
        count: int,
        memory_mb: int,
        nic_names: Sequence[str],
        image: Path,
        stack_images: Sequence[Path],
    ) -> None:
        self._lab = lab
        self._layers = images.layers(image)
        nodes, hosts = plan(count, memory_mb, nic_names)
        self._accepts_packages = bool(nic_names)
        self._inventory = virtual.make_inventory(lab, hosts, BootSource())
        sizes = disk.sizes({node.name: node.storage_mb for node in nodes}, free_mb(lab.folder))
        self._overlays = {name: Overlay(lab, name, sizes[name]) for name in hosts}
        parallel_map(self._install, hosts)
        self._machines = {
            n.name: ContainerMachine(lab, n, hosts[n.name], self._overlays[n.name].root) for n in nodes
        }
        self._hosts = {
            name: machine for name, machine in self._machines.items() if name != inventory_files.JUMP_HOST
        }
        self._bmcs = virtual.make_bmcs(lab, self._inventory, self._hosts)
        mirror.serve(lab, stack_images)

    def start(self, folder: Path) -> None:
        parallel_map(self._boot, self._machines)
        self._bmcs.start()
        inventory_files.write(folder, self._inventory, self._bmcs.power, self._accepts_packages)

    def reimage(self, host: str) -> None:
        if host not in self._hosts:
            raise HostError(f"the rack has no host {host[:40]!r}; {suggest(host, self._hosts)}")
        self._hosts[host].off()
        self._overlays[host].discard()
        self._install(host)
        self._boot(host)

    def _boot(self, name: str) -> None:
        self._machines[name].on()
        wait_until(Shell(self._inventory, name).listens, _BOOT_S, f"{name}: no SSH")

    def _install(self, name: str) -> None:
        keys, overlay = virtual.keys_of(self._lab), self._overlays[name]
        files: Mapping[str, tuple[str, int]] = {
            **identity.name_and_address_files(self._inventory.hosts[name]),
            "etc/hosts": (f"127.0.0.1 localhost\n127.0.1.1 {name}\n", 0o644),
            "etc/apt/sources.list": (mirror.SOURCES, 0o644),
            "etc/ssh/ssh_host_ed25519_key": (identity.host_key(keys, name).read_text(), 0o600),
            "etc/ssh/sshd_config.d/20-rack.conf": ("PermitRootLogin no\n", 0o644),
            "home/ops/.ssh/authorized_keys": ((keys / "controller.pub").read_text(), 0o644),
        }
        overlay.mount(self._layers)
        identity.write_files(overlay.root, files, ID_BASE)


@dataclass(frozen=True)
class Start(Request[Rack, None]):
    folder: Path

    def run(self, subject: Rack, caller: Caller[None]) -> None:
        subject.start(self.folder)


@dataclass(frozen=True)
class Reimage(Request[Rack, None]):
    host: str

    def run(self, subject: Rack, caller: Caller[None]) -> None:
        subject.reimage(self.host)
