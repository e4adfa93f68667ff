"""From a scenario's description of a fault to the fault."""

from pathlib import Path

from infrabench.faults.edit import FileFault
from infrabench.faults.fault import Fault
from infrabench.faults.scripted import ScriptedFault
from infrabench.lab.journal import Journal
from infrabench.lab.ssh import Shell
from infrabench.scenario.model import FaultSpec

_SCRIPTS = Path(__file__).with_name("on_node")


def make(spec: FaultSpec, shell: Shell, journal: Journal) -> Fault:
    params = spec.params
    match spec.kind:
        case "file" | "replace":
            return FileFault(spec.kind, shell, journal, params)
        case "script":
            return ScriptedFault(spec.kind, shell, journal, params["script"], params.get("env", {}))
        case "link-down":
            nic = shell.host.networks[params.get("network", "cluster")]
            variables = {"DEVICE": nic.device, "CAUSE": params.get("cause", "admin")}
        case _:
            variables = {"UNIT": params["unit"], "CAUSE": params.get("cause", "stopped")}
    return ScriptedFault(spec.kind, shell, journal, (_SCRIPTS / f"{spec.kind}.sh").read_text(), variables)
