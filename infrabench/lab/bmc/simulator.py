"""A simulated BMC: OpenIPMI's `ipmi_sim`, wired to a power switch."""

import os
import secrets
import select
import shutil
import subprocess
import threading
import time
import traceback
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from string import Template

from infrabench.core.errors import HostError
from infrabench.lab import host, power
from infrabench.lab.bmc.client import Bmc, BmcPower
from infrabench.lab.lab import Lab
from infrabench.lab.power import PowerState, Switch
from infrabench.results.probes import PowerCommand, ProbeLog

AGENT_USER = "oncall"
# This file is on the entry node.
PASSWORD_FILE = "/root/.bmc-password"

_HERE = Path(__file__).parent
_CONTROLLER_USER = "dcops"
_COMMANDS = {"power 1": "on", "power 0": "off", "reset 1": "reset", "shutdown 1": "shutdown"}
# A system event from the power unit's sensor: "Power off/down", asserted or deasserted.
_EVENT = "sel_add 0x20 0x02 0 0 0 0 0x20 0 4 0x09 1 {direction} 0 0xff 0xff\n"
_DIRECTION = {"off": "0x6f", "on": "0xef"}
# The same from the power supply's sensor: "Failure detected".
_SUPPLY_EVENT = "sel_add 0x20 0x02 0 0 0 0 0x20 0 4 0x08 2 {direction} 1 0xff 0xff\n"
# The same states as the sensors' readings.
_READING, _SUPPLY_READING = "sensor_set_bit 0x20 0 1 0 {:d} 0\n", "sensor_set_bit 0x20 0 2 1 {:d} 0\n"
_POLL_S = 0.5

# A user and a password.
Login = tuple[str, str]


def new_password() -> str:
    return secrets.token_hex(8)  # IPMI 1.5 takes 16 characters


class Simulator:
    def __init__(
        self,
        lab: Lab,
        name: str,
        switch: Switch,
        listen: tuple[str, int],
        system_id: uuid.UUID,
        password: str,
        user: str = AGENT_USER,
    ) -> None:
        """`password` and `user` are the agent's. The controller has a separate user."""
        self._lab = lab
        self._name = name
        self._switch = switch
        self._folder = lab.private / f"bmc-{name}"
        self._process: subprocess.Popen[bytes] | None = None
        self._seen: PowerState | None = None
        self._clock_is_set = False
        self.has_supply = True
        login = Bmc(listen[0], _CONTROLLER_USER, new_password(), port=listen[1], interval_s=0.2, retry_s=120)
        self.power = BmcPower(name, login)
        self._commands = (_HERE / "mc.emu").read_text()
        self._settings = {
            "address": listen[0],
            "port": listen[1],
            "guid": system_id.bytes_le.hex(),
            "agent": user,
            "agent_password": password,
            "controller": login.username,
            "controller_password": login.password,
        }

    def add_commands(self, commands: str) -> None:
        """Call this before `start`. `commands` are in the language of ipmi_sim_cmd(5)."""
        self._commands += commands

    def start(self) -> None:
        self._folder.mkdir()
        template = Template((_HERE / "lan.conf").read_text())
        (self._folder / "lan.conf").write_text(template.substitute(self._settings))
        (self._folder / "mc.emu").write_text(self._commands)
        shutil.copy(_HERE / "chassis.sh", self._folder)
        os.mkfifo(self._folder / "commands")
        pipe = os.open(self._folder / "commands", os.O_RDWR)  # for writing too, to avoid EOF
        self._observe()
        self._process = subprocess.Popen(
            ["ipmi_sim", "-c", "lan.conf", "-f", "mc.emu", "-s", ".", "--nopersist"],
            cwd=self._folder,
            env=self._lab.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # a dump of every packet that opens a session
            bufsize=0,
        )
        self._send(_READING.format(self._seen == "off"))
        threading.Thread(target=self._serve, args=(pipe,), daemon=True).start()

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()

    def set_supply(self, working: bool) -> None:
        """With a failed supply, the BMC runs on standby power. It accepts "on", but the node stays off."""
        self.has_supply = working
        self._log_event(_SUPPLY_EVENT, "on" if working else "off")
        self._send(_SUPPLY_READING.format(not working))

    def _serve(self, pipe: int) -> None:
        while self._process:
            waiting = select.select([pipe], [], [], _POLL_S)[0]
            # The state is also polled when no command arrives, because a node can switch itself off.
            for line in os.read(pipe, 65536).decode().splitlines() if waiting else [""]:
                try:
                    if self._process and line in _COMMANDS:
                        self._execute(_COMMANDS[line])
                    self._observe()
                except (HostError, OSError):
                    with suppress(OSError):
                        traceback.print_exc()  # into the supervisor's log

    def _execute(self, command: str) -> None:
        before = self._switch.state()
        ProbeLog(self._lab.folder).add(PowerCommand(self._name, command, before, time.time()))
        if not self.has_supply and before == "off":
            return
        if command == "on":
            self._switch.on()
        elif command == "off":
            self._switch.off()
        elif before == "on" and command == "shutdown":
            self._switch.press_button()
        elif before == "on":
            power.cycle(self._switch)

    def _observe(self) -> None:
        state = self._switch.state()
        if state == self._seen:
            return
        if self._seen is not None:  # log first, so that a reader of the new state finds its event
            self._log_event(_EVENT, state)
            self._send(_READING.format(state == "off"))
        (self._folder / "next").write_text(f"power:{int(state == 'on')}\n")
        (self._folder / "next").replace(self._folder / "power")
        self._seen = state

    def _log_event(self, event: str, state: PowerState) -> None:
        if not self._clock_is_set:  # it starts at zero, and only a command over the network sets it
            with suppress(HostError):
                self.power.set_clock()
            self._clock_is_set = True
        self._send(event.format(direction=_DIRECTION[state]))

    def _send(self, command: str) -> None:
        if (process := self._process) and process.stdin:
            process.stdin.write(command.encode())


class Simulators:
    """A lab's simulated BMCs. The agent has one login for all: the task's, or a new one for this lab."""

    def __init__(
        self,
        lab: Lab,
        switches: Mapping[str, Switch],
        listen: Mapping[str, tuple[str, int]],
        system_ids: Mapping[str, uuid.UUID],
        login: Login | None = None,
    ) -> None:
        user, self.password = login or (AGENT_USER, new_password())
        self._all = {
            name: Simulator(lab, name, switch, listen[name], system_ids[name], self.password, user)
            for name, switch in switches.items()
        }
        self.power = {name: simulator.power for name, simulator in self._all.items()}

    def __getitem__(self, node: str) -> Simulator:
        return self._all[node]

    def start(self) -> None:
        if not host.which("ipmi_sim"):
            raise HostError("ipmi_sim is not installed; install openipmi")
        for simulator in self._all.values():
            simulator.start()

    def stop(self) -> None:
        for simulator in self._all.values():
            simulator.stop()
