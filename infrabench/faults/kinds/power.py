from typing import Literal

from pydantic import Field

from infrabench.faults.fault import Fault, Target
from infrabench.lab.bmc.simulator import Simulator
from infrabench.lab.hardware import Simulated
from infrabench.scenario.model import Node


class PowerOff(Fault):
    """Cuts the power, through the BMC."""

    cause: Literal["cut", "failed-supply"] = Field(
        "cut", description="With failed-supply, the machine cannot be switched on again."
    )
    stops_node = outside_node = True

    def needs(self, node: Node) -> set[str]:
        return {"bmc", "virtual-power"} if self.cause == "failed-supply" else {"bmc"}

    def inject(self, target: Target) -> None:
        if supply := self._failing_supply(target):
            supply.set_supply(working=False)
        target.shell.output("sync")  # earlier faults must still be on the disk when the power returns
        target.lab.journal.record("fault", target.label, node=target.node.name)
        target.shell.close()
        target.cluster.bmcs[target.node.name].off()

    def is_active(self, target: Target) -> bool:
        if (supply := self._failing_supply(target)) and supply.has_supply:
            return False
        return target.cluster.bmcs[target.node.name].state() == "off"

    def heal(self, target: Target) -> None:
        from infrabench.lab import boot  # slow to import

        if supply := self._failing_supply(target):
            supply.set_supply(working=True)
        target.cluster.bmcs[target.node.name].on()
        boot.await_boot(target.machine, target.shell, target.scenario.limits.boot_s)

    def _failing_supply(self, target: Target) -> Simulator | None:
        if self.cause == "failed-supply" and isinstance(target.cluster, Simulated):
            return target.cluster.simulators[target.node.name]
        return None
