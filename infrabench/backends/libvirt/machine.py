"""One VM. Its domain is transient: it exists while the node has power."""

import json
import os
import secrets
import string
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import jinja2
import libvirt
import libvirt_qemu

from infrabench.backends.libvirt import hypervisor, qemu
from infrabench.backends.libvirt.hypervisor import Hypervisor, explained
from infrabench.core.errors import HostError
from infrabench.core.wait import wait_until
from infrabench.lab import identity
from infrabench.lab.inventory import Host
from infrabench.lab.lab import Lab
from infrabench.lab.network import port_of
from infrabench.lab.power import PowerState
from infrabench.scenario.model import Node

# The NICs' PCI slots start here. The `vm_guest` role names them to match.
FIRST_SLOT = 16

# `memory_mb` is sized for a container, which has no kernel. A VM gets this much more.
_KERNEL_MB = 96
_CONSOLE_BYTES = 4096
_EIO = 5
_TEMPLATE = jinja2.Environment(
    autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
).from_string(Path(__file__).with_name("domain.xml.j2").read_text())


def disk_names(node: Node) -> list[str]:
    return ["root", *(disk.name for disk in node.disks)]


class VirtualMachine:
    boot_s = 0.0

    def __init__(self, lab: Lab, host_of_vms: Hypervisor, node: Node, host: Host, direct_boot: bool) -> None:
        self._lab = lab
        self._hypervisor = host_of_vms
        self._node = node
        self._host = host
        self._direct_boot = direct_boot
        self._targets = {
            name: f"vd{x}" for name, x in zip(disk_names(node), string.ascii_lowercase, strict=False)
        }
        self._switch = threading.RLock()
        # Hardware faults survive a power cycle, so each new domain gets them again.
        self._pulled: set[str] = set()
        self._iops: dict[str, int] = {}
        self._failing: dict[str, tuple[str, ...]] = {}
        # Each disk's original QEMU block node, which is put back when the disk is healed.
        self._healthy_nodes: dict[str, str] = {}
        self._console = host_of_vms.folder / f"{node.name}-console.log"
        self._console.touch()
        os.chown(self._console, qemu.USER, qemu.USER)
        (lab.folder / self._console.name).hardlink_to(self._console)  # among the logs that a trial keeps

    def state(self) -> PowerState:
        with self._switch:
            return "on" if self._domain() else "off"

    def on(self) -> None:
        with self._switch, explained(f"start {self._node.name}"):
            if self._domain():
                return
            domain = self._hypervisor.connection.createXML(self._xml(), libvirt.VIR_DOMAIN_START_PAUSED)
            self._healthy_nodes.clear()
            for disk, limit in self._iops.items():
                self.set_iops(disk, limit)
            for disk, operations in self._failing.items():
                self.set_failing(disk, operations)
            domain.resume()

    def off(self) -> None:
        with self._switch:
            with suppress(libvirt.libvirtError):  # it may have just stopped by itself
                if domain := self._domain():
                    domain.destroy()
            self._await_off(30)

    def press_button(self) -> None:
        with suppress(libvirt.libvirtError):
            if domain := self._domain():
                domain.shutdownFlags(libvirt.VIR_DOMAIN_SHUTDOWN_ACPI_POWER_BTN)

    def reboot(self, seconds: float) -> None:
        with self._switch:  # the BMC must not see the power off in between
            self.press_button()
            self._await_off(seconds)
            self.on()

    def console(self) -> str:
        with self._console.open("rb") as file:
            file.seek(max(0, self._console.stat().st_size - _CONSOLE_BYTES))
            return file.read(_CONSOLE_BYTES).decode(errors="replace")

    def pause(self) -> None:
        with explained(f"pause {self._node.name}"):
            self._domain().suspend()

    def resume(self) -> None:
        with explained(f"resume {self._node.name}"):
            self._domain().resume()

    def save_memory(self, file: Path) -> None:
        """Save the memory to a file. That also ends the domain."""
        with explained(f"save {self._node.name}"):
            self._domain().save(str(file))

    def restore_paused(self, file: Path) -> None:
        # The saved XML names another lab and a shorter chain of backing files, so new XML replaces it.
        with self._switch, explained(f"restore {self._node.name}"):
            self._hypervisor.connection.restoreFlags(str(file), self._xml(), libvirt.VIR_DOMAIN_SAVE_PAUSED)

    def set_cable(self, network: str, plugged: bool) -> None:
        with self._switch, explained(f"move a cable of {self._node.name}"):
            (self._pulled.discard if plugged else self._pulled.add)(network)
            if domain := self._domain():
                nic = self._nic(domain.XMLDesc(), network)
                next(nic.iter("link")).set("state", "up" if plugged else "down")
                domain.updateDeviceFlags(ElementTree.tostring(nic, "unicode"), libvirt.VIR_DOMAIN_AFFECT_LIVE)

    def is_plugged(self, network: str) -> bool:
        xml = domain.XMLDesc() if (domain := self._domain()) else self._xml()
        return next(self._nic(xml, network).iter("link")).get("state") == "up"

    def set_iops(self, disk: str, limit: int) -> None:
        with self._switch, explained(f"throttle a disk of {self._node.name}"):
            self._iops[disk] = limit
            if domain := self._domain():
                domain.setBlockIoTune(self._targets[disk], {"total_iops_sec": limit})

    def iops(self, disk: str) -> int:
        if domain := self._domain():
            return int(domain.blockIoTune(self._targets[disk])["total_iops_sec"])
        return self._iops.get(disk, 0)

    def set_failing(self, disk: str, operations: tuple[str, ...]) -> None:
        """libvirt has no API for this, so QEMU is asked to put its blkdebug driver under the device."""
        with self._switch, explained(f"break a disk of {self._node.name}"):
            self._failing[disk] = operations
            if not self._domain():
                return
            node = self._healthy_nodes.setdefault(disk, self._block_node(disk))
            if operations:
                rules = [{"event": f"{operation}_aio", "errno": _EIO} for operation in operations]
                blkdebug = {"driver": "blkdebug", "image": node, "inject-error": rules}
                node = f"failing-{secrets.token_hex(4)}"
                # blkdebug acts on events, which only a format driver above it raises.
                self._qmp("blockdev-add", {"driver": "raw", "node-name": node, "file": blkdebug})
            self._qmp("qom-set", {"path": _device_path(disk), "property": "drive", "value": node})

    def is_failing(self, disk: str) -> bool:
        return (
            self._block_node(disk).startswith("failing-") if self._domain() else bool(self._failing.get(disk))
        )

    def _block_node(self, disk: str) -> str:
        return str(self._qmp("qom-get", {"path": _device_path(disk), "property": "drive"}))

    def _qmp(self, command: str, arguments: dict[str, Any]) -> Any:
        request = json.dumps({"execute": command, "arguments": arguments})
        reply = json.loads(libvirt_qemu.qemuMonitorCommand(self._domain(), request, 0))
        if "error" in reply:
            raise HostError(f"{self._node.name}: QEMU refused {command}: {reply['error']['desc']}")
        return reply["return"]

    def _nic(self, xml: str, network: str) -> ElementTree.Element:
        return ElementTree.fromstring(xml).findall(f".//interface/source[@bridge='{network}']/..")[0]

    def _await_off(self, seconds: float) -> None:
        wait_until(lambda: not self._domain(), seconds, f"{self._node.name}: still on", every=0.1)

    def _domain(self) -> Any:
        with explained(f"find {self._node.name}"):
            running = self._hypervisor.connection.listAllDomains(libvirt.VIR_CONNECT_LIST_DOMAINS_ACTIVE)
        return next((domain for domain in running if domain.name() == self._node.name), None)

    def _xml(self) -> str:
        return _TEMPLATE.render(
            lab_id=self._lab.id,
            node=self._node,
            host=self._host,
            uuid=identity.system_id(self._node.name),
            kvm=self._hypervisor.kvm,
            qemu=qemu,
            kernel_mb=_KERNEL_MB,
            direct_boot=self._direct_boot,
            disks=[{"name": name, "target": target} for name, target in self._targets.items()],
            pulled=self._pulled,
            port_of=port_of,
            first_slot=FIRST_SLOT,
            lab_folder=hypervisor.LAB,
            image_folder=hypervisor.IMAGE,
        )


def _device_path(disk: str) -> str:
    return f"/machine/peripheral/ua-{disk}/virtio-backend"
