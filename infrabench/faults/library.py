"""From a scenario's description of a fault to the fault."""

from pathlib import Path

from infrabench.core.errors import HostError
from infrabench.faults.beneath import FailedSupply, FailingDisk, PowerOff, PulledCable, SlowDisk
from infrabench.faults.edit import FileFault
from infrabench.faults.fault import Fault
from infrabench.faults.scripted import ScriptedFault
from infrabench.lab.backend import Cluster
from infrabench.lab.hardware import Cables, Disks, Simulated
from infrabench.lab.journal import Journal
from infrabench.lab.ssh import Shell
from infrabench.scenario.model import FaultSpec

_SCRIPTS = Path(__file__).with_name("on_node")
_OPERATIONS = {"reads": ("read",), "writes": ("write",), "all": ("read", "write")}


def make(spec: FaultSpec, cluster: Cluster, shell: Shell, journal: Journal, boot_s: float) -> Fault:
    params, machine, label = spec.params, cluster.machines[spec.node], f"{spec.kind} on {spec.node}"
    match spec.kind:
        case "power-off":
            darkness = PowerOff(label, cluster.bmcs[spec.node], machine, shell, journal, boot_s)
            if params.get("cause") == "failed-supply" and isinstance(cluster, Simulated):
                return FailedSupply(label, cluster.simulators[spec.node], darkness)
            return darkness
        case "cable-pull" if isinstance(machine, Cables):
            return PulledCable(label, machine, params.get("network", "cluster"))
        case "disk-slow" if isinstance(machine, Disks):
            return SlowDisk(label, machine, params["disk"], int(params.get("iops", 5)))
        case "disk-failing" if isinstance(machine, Disks):
            return FailingDisk(label, machine, params["disk"], _OPERATIONS[params.get("fails", "all")])
        case "file" | "replace":
            return FileFault(spec.kind, shell, journal, params)
        case "script":
            return ScriptedFault(spec.kind, shell, journal, params["script"], params.get("env", {}))
        case "link-down":
            nic = shell.host.networks[params.get("network", "cluster")]
            variables = {"DEVICE": nic.device, "CAUSE": params.get("cause", "admin")}
        case "service-down":
            variables = {"UNIT": params["unit"], "CAUSE": params.get("cause", "stopped")}
        case _:
            raise HostError(f"{label}: this backend's nodes cannot have that fault")
    return ScriptedFault(spec.kind, shell, journal, (_SCRIPTS / f"{spec.kind}.sh").read_text(), variables)
