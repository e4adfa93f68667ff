"""A real host as a lab's node."""

import time
from contextlib import suppress

from infrabench.backends.metal.ansible_inventory import Server
from infrabench.core.errors import NodeError
from infrabench.core.wait import wait_until
from infrabench.lab.power import PowerState
from infrabench.lab.ssh import Shell

_BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
_FRESH_S = 10


class MetalMachine:
    def __init__(self, server: Server, shell: Shell) -> None:
        self.boot_s = server.boot_s
        self._power = server.power
        self._shell = shell
        self._state: PowerState = "on"
        self._asked = time.monotonic()

    def state(self) -> PowerState:
        self._asked = time.monotonic()
        with suppress(NodeError):  # a check that needs the BMC asks it itself, and fails
            self._state = self._power.state()
        return self._state

    def recent_state(self) -> PowerState:
        return self.state() if time.monotonic() - self._asked > _FRESH_S else self._state

    def on(self) -> None:
        self._power.on()
        self._state = "on"

    def off(self) -> None:
        self._power.off()
        self._state = "off"

    def press_button(self) -> None:
        self._power.press_button()

    def reboot(self, seconds: float) -> None:
        before = ""
        with suppress(NodeError):  # if the command did not arrive, the wait below fails
            before = self._shell.output(_BOOT_ID)
            self._shell.run("systemctl --no-block reboot", seconds=15)

        def rebooted() -> bool:
            self._shell.close()
            return bool(before) and self._shell.output(_BOOT_ID, seconds=15) != before

        wait_until(rebooted, seconds if before else 0, f"{self._shell.name}: no new boot", every=0.5)

    def console(self) -> str:
        return ""


class RelayedSwitch:
    """The switch behind the BMC relay. It caches the state, as no real BMC could take two polls a second."""

    def __init__(self, machine: MetalMachine) -> None:
        self.state = machine.recent_state
        self.on = machine.on
        self.off = machine.off
        self.press_button = machine.press_button
