"""Faults of one systemd unit: `service-down`, `process-kill`, `process-freeze` and `descriptors-full`."""

from typing import Literal

from pydantic import Field

from infrabench.faults import overlap
from infrabench.faults.fault import Target
from infrabench.faults.node_fault import BundledScript
from infrabench.scenario.keys import Text


class _UnitFault(BundledScript):
    unit: Text = Field(description="A systemd unit.")
    script_name = "process"
    may_prevent_login = False

    def prevents_login(self) -> bool:
        return self.unit.removesuffix(".service") in ("ssh", "sshd", "ssh.socket")

    def changes(self, target: Target) -> set[str]:
        return overlap.unit(target, self.unit)


class ServiceDown(_UnitFault):
    """Stops a unit."""

    cause: Literal["stopped", "disabled", "masked"] = Field(
        "stopped", description="What keeps the unit down."
    )
    script_name = "service-down"
    spares_data = True


class ProcessKill(_UnitFault):
    """Sends SIGKILL to a unit's processes."""


class ProcessFreeze(_UnitFault):
    """Sends SIGSTOP to a unit's processes."""

    spares_data = True


class DescriptorsFull(_UnitFault):
    """Leaves a unit's processes no file descriptor to open."""

    spares_data = True
