"""Faults beneath a node's operating system. No file on the node holds one."""

from dataclasses import dataclass

from infrabench.devices.gpu.board import GpuFault
from infrabench.devices.gpu.bus import Bus
from infrabench.faults.fault import Fault
from infrabench.lab import boot
from infrabench.lab.backend import Machine
from infrabench.lab.bmc.simulator import Simulator
from infrabench.lab.hardware import Cables, Disks, Guest
from infrabench.lab.journal import Journal
from infrabench.lab.power import Power
from infrabench.lab.ssh import Shell


@dataclass
class PowerOff:
    label: str
    bmc: Power
    machine: Machine
    shell: Shell
    journal: Journal
    boot_s: float

    def inject(self) -> None:
        self.shell.output("sync")  # earlier faults must still be on the disk when the power returns
        self.journal.record("fault", self.label, node=self.shell.name)
        self.shell.close()
        self.bmc.off()

    def heal(self) -> None:
        self.bmc.on()
        boot.await_boot(self.machine, self.shell, self.boot_s)

    def is_active(self) -> bool:
        return self.bmc.state() == "off"


@dataclass
class FailedSupply:
    label: str
    simulator: Simulator
    darkness: PowerOff

    def inject(self) -> None:
        self.simulator.set_supply(working=False)
        self.darkness.inject()

    def heal(self) -> None:
        self.simulator.set_supply(working=True)
        self.darkness.heal()

    def is_active(self) -> bool:
        return not self.simulator.has_supply and self.darkness.is_active()


@dataclass
class PulledCable:
    label: str
    cables: Cables
    network: str

    def inject(self) -> None:
        self.cables.set_cable(self.network, plugged=False)

    def heal(self) -> None:
        self.cables.set_cable(self.network, plugged=True)

    def is_active(self) -> bool:
        return not self.cables.is_plugged(self.network)


@dataclass
class SlowDisk:
    label: str
    disks: Disks
    disk: str
    iops: int

    def inject(self) -> None:
        self.disks.set_iops(self.disk, self.iops)

    def heal(self) -> None:
        self.disks.set_iops(self.disk, 0)

    def is_active(self) -> bool:
        return self.disks.iops(self.disk) == self.iops


@dataclass
class FailingDisk:
    label: str
    disks: Disks
    disk: str
    operations: tuple[str, ...]

    def inject(self) -> None:
        self.disks.set_failing(self.disk, self.operations)

    def heal(self) -> None:
        self.disks.set_failing(self.disk, ())

    def is_active(self) -> bool:
        return self.disks.is_failing(self.disk)


@dataclass
class InjectedGpuFault:
    label: str
    bus: Bus
    slot: int
    cause: str
    remedy: str | None
    _fault: GpuFault | None = None

    def inject(self) -> None:
        with self.bus.held() as board:
            self._fault = board.inject(self.slot, self.cause, self.remedy)

    def heal(self) -> None:
        with self.bus.held() as board:
            if self._fault:
                board.clear(self.slot, self._fault)

    def is_active(self) -> bool:
        with self.bus.held() as board:
            return self._fault in board.gpus[self.slot].faults


@dataclass
class Confined:
    """Keeps a fault that burns CPU time to its node's share of the controller."""

    label: str
    fault: Fault
    guest: Guest
    cpus: int

    def inject(self) -> None:
        self.guest.cap_cpus(self.cpus)
        self.fault.inject()

    def heal(self) -> None:
        self.fault.heal()
        self.guest.cap_cpus(None)

    def is_active(self) -> bool:
        return self.fault.is_active()
