"""Power through a BMC, over IPMI or Redfish."""

import json
import shlex
import sys
import uuid
from dataclasses import asdict, dataclass, field
from pathlib import Path

from infrabench.core.errors import DeadlineError, HostError, NodeError
from infrabench.core.text import shorten
from infrabench.core.wait import hold, wait_until
from infrabench.lab import host
from infrabench.lab.power import PowerState

PORTS = {"ipmi": 623, "redfish": 443}

_PROGRAM = Path(__file__).with_name("on_node") / "call.py"
_PROBLEMS = {
    "login": "rejected the login ({}); check bmc_username and bmc_password",
    "silent": "does not answer ({}); check bmc_address and bmc_port, or set bmc_jump_host",
    "refused": "refused the command: {}; check what its user is allowed to do",
    "certificate": "has a certificate that is not trusted ({}); set bmc_certificate_sha256 or bmc_ca_file",
    "pyghmi": "cannot be called: {}; install python3-pyghmi on its bmc_jump_host",
}


class BmcError(NodeError):
    """An agent can break a BMC, as it can a node. Once the agent has started, this counts as its failure."""

    def __init__(self, message: str, problem: str) -> None:
        super().__init__(message)
        self.problem = problem


@dataclass(frozen=True)
class Bmc:
    address: str
    username: str
    password: str = field(repr=False)
    protocol: str = "ipmi"
    port: int = 623
    # Redfish trusts this fingerprint, else these authorities (PEM), else the system's.
    certificate_sha256: str = ""
    authorities: str = ""
    # Which Redfish system, where the BMC has several.
    system: str = ""
    # The time limits for one call, and for the power to change after a command.
    call_s: float = 30
    switch_s: float = 120
    # Real BMCs drop commands that come much faster.
    interval_s: float = 5


@dataclass(frozen=True)
class BmcPower:
    name: str
    bmc: Bmc
    # The `ssh` command line of the jump host on which the calls run. If empty, they run on the controller.
    jump: tuple[str, ...] = ()
    # A command prefix, for a caller that must leave its namespace first.
    prefix: tuple[str, ...] = ()

    def state(self) -> PowerState:
        return "off" if self._call("state") == "off" else "on"

    def on(self) -> None:
        self._switch("on")

    def off(self) -> None:
        self._switch("off")

    def press_button(self) -> None:
        self._call("shutdown")

    def set_clock(self) -> None:
        """Set the clock of an IPMI BMC's event log."""
        self._call("set-clock")

    def system_ids(self) -> set[str]:
        """The UUID of the machine that this BMC powers, in each byte order that vendors use."""
        raw = bytes.fromhex(self._call("guid"))
        if len(raw) != 16:
            return set()
        return {str(uuid.UUID(bytes=raw)), str(uuid.UUID(bytes_le=raw)), str(uuid.UUID(bytes=raw[::-1]))}

    def _switch(self, wanted: PowerState) -> None:
        if self._call(wanted) == wanted:  # the call returns the state before the command
            return
        hold(self.bmc.interval_s)

        def switched() -> bool:
            try:
                return self._call("state") == wanted
            except BmcError as error:
                if error.problem != "silent":  # some BMCs do not answer while the power changes
                    raise
                raise DeadlineError(str(error)) from None

        failure = f"{self.name}: the BMC took the command, but the power is not {wanted}"
        wait_until(switched, self.bmc.switch_s, failure, every=self.bmc.interval_s, tolerate=(DeadlineError,))

    def _call(self, operation: str) -> str:
        # Each call has a new process, because pyghmi has no timeout and reuses dead connections.
        source = _PROGRAM.read_text()
        loader = f"import sys; exec(sys.stdin.read({len(source)}))"
        argv = [sys.executable, "-Pc", loader]
        if self.jump:
            argv = [*self.jump, shlex.join(["python3", "-Bc", loader])]
        request = json.dumps(asdict(self.bmc) | {"operation": operation})
        try:
            reply = host.run([*self.prefix, *argv], stdin=source + request, seconds=self.bmc.call_s + 30)
            answer = json.loads(reply.rpartition("\n")[2])  # after whatever a login script prints
        except (HostError, ValueError) as error:
            where = "on its jump host" if self.jump else "here"
            raise HostError(f"{self.name}: cannot call the BMC {where}: {self._hidden(error)}") from None
        if problem := answer.get("problem"):
            what = _PROBLEMS[problem].format(shorten(self._hidden(answer["detail"]), 300))
            raise BmcError(f"{self.name}: the BMC at {self.bmc.address} {what}", problem)
        return str(answer["value"])

    def _hidden(self, text: object) -> str:
        return str(text).replace(self.bmc.password, "***") if self.bmc.password else str(text)
