"""Labs of VMs."""

import io
import os
import shutil
import tarfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from infrabench.backends import virtual
from infrabench.backends.libvirt import cloud_image, disk_image, hypervisor, qemu
from infrabench.backends.libvirt.hypervisor import Hypervisor
from infrabench.backends.libvirt.machine import FIRST_SLOT, VirtualMachine, disk_names
from infrabench.core import pace
from infrabench.core.files import digest
from infrabench.core.wait import parallel_map
from infrabench.lab import host, identity, network, scheduling
from infrabench.lab.backend import BootSource
from infrabench.lab.lab import Lab
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.results.events import Note
from infrabench.scenario.model import Node, Scenario, Stack

EMULATED_SLOWNESS = 10

_SEED_BYTES = 1 << 20
_GROW_ROOT = Path(__file__).with_name("on_node") / "grow-root.sh"
_DEVICES = [f"ens{FIRST_SLOT + at}" for at, _ in enumerate(network.NETWORKS)]
_RENAME = "[Match]\nPermanentMACAddress={0.mac}\n\n[Link]\nName={0.device}\n"


class VmCluster:
    def __init__(self, lab: Lab, scenario: Scenario, boot_source: BootSource, kvm: bool) -> None:
        assert boot_source.image is not None
        self._lab = lab
        self._image = boot_source.image
        self._image_bytes = disk_image.virtual_size(self._image / disk_image.DISK)
        self._snapshot = boot_source.snapshot
        self._nodes = scenario.nodes
        hosts = network.plan_for(scenario, _DEVICES)
        self.inventory = virtual.make_inventory(lab, hosts, boot_source)
        daemon = Hypervisor(lab, boot_source, kvm)
        self._folder = daemon.folder
        parallel_map(self._make_disks, scenario.nodes)
        direct_boot = (boot_source.image / disk_image.KERNEL).exists()
        self.machines = {
            node.name: VirtualMachine(lab, daemon, node, hosts[node.name], direct_boot)
            for node in scenario.nodes
        }
        self.simulators = virtual.make_bmcs(lab, self.inventory, self.machines, scenario.layout.bmc_login)
        self.bmcs, self.bmc_password = self.simulators.power, self.simulators.password

    def start(self) -> None:
        if self._snapshot:
            # All VMs are restored before any runs, so that no VM finds its peers missing.
            parallel_map(
                lambda name: self.machines[name].restore_paused(hypervisor.SNAPSHOT / f"{name}.memory"),
                self.machines,
            )
            parallel_map(VirtualMachine.resume, self.machines.values())
        else:
            parallel_map(VirtualMachine.on, self.machines.values())
        self.simulators.start()

    def attach(self, shells: Mapping[str, Shell]) -> None:
        """Set the clocks, because a restored node still has the time at which it was saved."""

        def set_clock(shell: Shell) -> None:
            shell.output("true")  # connect first, so that the time is fresh when it arrives
            shell.output(f"date --set=@{time.time():.3f}")

        parallel_map(set_clock, shells.values())
        larger = [node for node in self._nodes if node.storage_mb << 20 > self._image_bytes]
        if not self._snapshot:
            parallel_map(lambda node: NodeScript.bash(_GROW_ROOT).run(shells[node.name], seconds=300), larger)

    def scheduling(self) -> scheduling.Scheduling:
        return scheduling.of_virtual_machines(self._lab.private.glob("libvirt/libvirt/qemu/*.pid"))

    def revoke(self) -> None:
        self.simulators.stop()

    def save(self, folder: Path, seconds: float) -> None:
        host.require_space(sum(node.memory_mb for node in self._nodes), "saving the VMs' memory")
        self.simulators.stop()
        parallel_map(VirtualMachine.pause, self.machines.values())
        parallel_map(lambda n: self.machines[n].save_memory(hypervisor.LAB / f"{n}.memory"), self.machines)
        for file in [*self._folder.glob("*.memory"), *self._folder.glob("*.qcow2")]:
            os.chown(file, 0, 0)
            file.rename(folder / file.name)
        disk_image.share(folder)
        shutil.copytree(virtual.keys_of(self._lab), folder / "keys")

    def _make_disks(self, node: Node) -> None:
        sizes = {disk.name: disk.size_mb << 20 for disk in node.disks}
        sizes["root"] = max(self._image_bytes, node.storage_mb << 20)
        for name in disk_names(node):
            file = f"{node.name}-{name}.qcow2"
            backing = hypervisor.IMAGE / disk_image.DISK if name == "root" else None
            backing = hypervisor.SNAPSHOT / file if self._snapshot else backing
            clone = ["-u", "-F", "qcow2", "-b", str(backing)] if backing else []  # a path that only QEMU sees
            self._lab.run(
                ["qemu-img", "create", "-f", "qcow2", *clone, file, str(sizes[name])], cwd=self._folder
            )
            os.chown(self._folder / file, qemu.USER, qemu.USER)
        files = identity.node_files(
            virtual.keys_of(self._lab), self.inventory.hosts[node.name], self.inventory.hosts
        )
        del files["etc/machine-id"]  # systemd takes it from the firmware, before the seed is read
        for nic in self.inventory.hosts[node.name].networks.values():
            if nic.device not in _DEVICES:
                files[f"etc/systemd/network/05-{nic.device}.link"] = (_RENAME.format(nic), 0o644)
        _write_seed(self._folder / f"{node.name}-seed.tar", files)


@dataclass(frozen=True)
class LibvirtBackend:
    kvm: bool
    cloud_image: Path | None = None

    name = "libvirt"
    sealed = True

    @property
    def slowness(self) -> float:
        return pace.slowness(1 if self.kvm else EMULATED_SLOWNESS)

    @property
    def hardware(self) -> object:
        """A VM's saved memory can be restored only with the same QEMU, CPU and virtual hardware."""
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        flags = sorted({line for line in lines if line.startswith(("flags", "Features"))})
        cpu = flags if self.kvm else qemu.EMULATED_CPU
        here = Path(__file__).parent
        return qemu.version(), cpu, digest(here / "domain.xml.j2", here / "machine.py")

    def image(self, stack: Stack, seconds: float, note: Note) -> Path:
        if self.cloud_image:
            return cloud_image.prepare(self.cloud_image, stack, seconds, self.kvm, self.slowness, note)
        return disk_image.from_roles(stack, seconds, note)

    def enclose(self, lab: Lab, scenario: Scenario, note: Note) -> list[str]:
        return network.seal(lab, network.plan_for(scenario, _DEVICES).values())

    def create(self, lab: Lab, scenario: Scenario, boot_source: BootSource) -> VmCluster:
        return VmCluster(lab, scenario, boot_source, self.kvm)


def _write_seed(path: Path, files: Mapping[str, tuple[str, int]]) -> None:
    with tarfile.open(path, "w") as archive:
        for name, (text, mode) in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text.encode()), mode
            archive.addfile(member, io.BytesIO(text.encode()))
    os.truncate(path, _SEED_BYTES)  # a restored machine expects the size that it was saved with
