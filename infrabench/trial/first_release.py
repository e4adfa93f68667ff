"""Labs that release 0.1.0 left up. Their supervisors still run that release, and speak its JSON lines."""

import json
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from infrabench.core import interrupt, records
from infrabench.core.errors import HostError
from infrabench.lab.lab import Lab
from infrabench.results.diagnosis import DiagnosisResult
from infrabench.results.model import Assessment, Handover, Outcome
from infrabench.trial.client import Answer, SupervisorClient
from infrabench.trial.gates import GATE_ORDER, Observations, Verify, lost_data
from infrabench.trial.requests import CancelSchedules, ListSchedules, ScheduleFault
from infrabench.trial.supervisor import Request

_SOCKET = "supervisor.sock"
# A request's class -> that release's name for it. The arguments have the same names.
_CALLS = {
    "Abort": "abort",
    "HandOver": "hand_over",
    "HealFaults": "heal",
    "InjectFault": "add_fault",
    "ListFaults": "list_faults",
    "Power": "power",
    "Reimage": "reimage",
}


def serves(lab: Lab) -> bool:
    return (lab.private / _SOCKET).exists()


class Client(SupervisorClient):
    def ask(self, request: Request[Any, Answer], on_partial: Callable[[Answer], None] | None = None) -> Any:
        if isinstance(request, Verify):
            return self._verify(request)
        if isinstance(request, CancelSchedules | ListSchedules):
            return ()
        if isinstance(request, ScheduleFault):
            raise HostError("release 0.1.0 brought this lab up, and has no schedules; start a new lab")
        return self._call(_CALLS[type(request).__name__], **vars(request))

    def _verify(self, request: Verify) -> Observations:
        self.events.note("release 0.1.0 brought this lab up, and grades it by scoring version 1")
        seen, criteria = Observations(), request.scenario.graded
        try:
            self._call("reload")
            self._call("close_window", end_logins=False)
            if request.scenario.commands:
                seen.diagnosis = records.parse(DiagnosisResult, self._call("findings"))
            for gate in GATE_ORDER:
                if gate == "durability" and request.gates.assess_risk:
                    lost = lost_data(criteria, seen.outcomes)
                    seen.risk = records.parse(Assessment, self._call("assess", data_check_failed=lost))
                    seen.handover = (left := self._call("handover")) and Handover(**left)
                if names := [c.name for c in criteria if c.gate == gate and c.name in request.gates.checks]:
                    with self.events.phase(gate):
                        seen.outcomes += [
                            Outcome(**row) for row in self._call("gate", name=gate, checks=names)
                        ]
        finally:
            with interrupt.shielded():
                self._call("open_window")
        return seen

    def _call(self, method: str, /, **arguments: object) -> Any:
        interrupt.check()
        with suppress(ConnectionError, FileNotFoundError), socket.socket(socket.AF_UNIX) as link:
            link.connect(str(self.lab.private / _SOCKET))
            link.sendall(json.dumps({"call": method, "arguments": arguments}).encode() + b"\n")
            for reply in map(json.loads, link.makefile("rb")):
                if "error" in reply:
                    raise HostError(reply["error"])
                if "result" in reply:
                    return reply["result"]
                self.events.note(reply["note"])
        raise self.died()
