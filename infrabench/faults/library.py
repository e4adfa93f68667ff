"""From the description of a fault to the fault."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from infrabench.core.errors import HostError
from infrabench.core.files import digest
from infrabench.devices.gpu.fleet import Fleet
from infrabench.faults import edit, overlap
from infrabench.faults.fault import ON_NODE, Fault, bundled
from infrabench.faults.hardware_faults import (
    Confined,
    FailedSupply,
    FailingDisk,
    InjectedGpuFault,
    PowerOff,
    PulledCable,
    SlowDisk,
)
from infrabench.faults.playbook import PlaybookFault
from infrabench.faults.scripted import PlannedFault, ScriptedFault
from infrabench.lab.backend import Cluster
from infrabench.lab.hardware import Cables, Disks, Guest, Simulated
from infrabench.lab.lab import Lab
from infrabench.lab.ssh import Shell
from infrabench.scenario.model import FaultSpec, Scenario

_OPERATIONS = {"reads": ("read",), "writes": ("write",), "all": ("read", "write")}


class Library:
    def __init__(
        self, lab: Lab, scenario: Scenario, cluster: Cluster, shells: Mapping[str, Shell], gpus: Fleet
    ) -> None:
        self._lab = lab
        self._scenario = scenario
        self._cluster = cluster
        self._shells = shells
        self._gpus = gpus
        self._made: Counter[str] = Counter()

    def footprint(self, spec: FaultSpec) -> overlap.Footprint:
        return overlap.footprint(spec, self._shells[spec.node])

    def make(self, spec: FaultSpec) -> Fault:
        params, label = spec.params, f"{spec.kind} on {spec.node}"
        machine, shell = self._cluster.machines[spec.node], self._shells[spec.node]
        match spec.kind:
            case "power-off":
                return self._power_off(spec, label)
            case "cable-pull" if isinstance(machine, Cables):
                return PulledCable(label, machine, params["network"])
            case "disk-slow" if isinstance(machine, Disks):
                return SlowDisk(label, machine, params["disk"], int(params["iops"]))
            case "disk-failing" if isinstance(machine, Disks):
                return FailingDisk(label, machine, params["disk"], _OPERATIONS[params["fails"]])
            case "gpu":
                bus = self._gpus[spec.node]
                return InjectedGpuFault(label, bus, int(params["gpu"]), params["cause"], params.get("remedy"))
            case "link-down" | "service-down" | "mtu" | "corrupt" | "permissions" | "clock-skew":
                return self._scripted(spec, spec.kind)
            case "delay":
                return self._scripted(spec, "delay", RELAY=(ON_NODE / "relay.py").read_text())
            case "process-kill" | "process-freeze" | "descriptors-full":
                return self._scripted(spec, "process")
            case "disk-full" | "inodes-full":
                return self._scripted(spec, "fill")
            case "cpu-hog" | "memory-hog":
                return self._hog(spec, label)
            case "partition":
                return self._partition(spec)
            case "packet-loss":
                chance = f"numgen random mod 100 < {int(params['percent'])}"
                arrives = f'iifname "{shell.host.networks[params["network"]].device}"'
                return self._scripted(spec, "firewall", INBOUND=f"tcp dport 22 accept; {arrives} {chance}")
            case "dns" if params["cause"] == "blocked":
                return self._scripted(spec, "firewall", OUTBOUND="meta l4proto { tcp, udp } th dport 53")
            case "dns":
                wrong = (
                    params.get("address", shell.host.address) if params["cause"] == "wrong-record" else None
                )
                return self._edit(spec, "/etc/hosts", partial(edit.with_record, params["name"], wrong))
            case "file":
                return self._edit(spec, params["path"], lambda _: str(params["content"]).encode())
            case "replace":
                return self._edit(spec, params["path"], partial(edit.replaced, params["old"], params["new"]))
            case "certificate":
                from infrabench.faults.certificate import spoiled  # slow to import

                key = edit.read(shell, params["issuer_key"]) if "issuer_key" in params else None
                return self._edit(spec, params["path"], partial(spoiled, params["cause"], key))
            case "script":
                return ScriptedFault(
                    spec.kind, shell, self._lab.journal, params["script"], params.get("env", {})
                )
            case "playbook":
                return PlaybookFault(label, self._lab, self._cluster.inventory, self._scenario, shell, params)
        raise HostError(f"{label}: this backend's nodes cannot have that fault")

    def _power_off(self, spec: FaultSpec, label: str) -> Fault:
        cluster, node, boot_s = self._cluster, spec.node, self._scenario.limits.boot_s
        cut = PowerOff(
            label, cluster.bmcs[node], cluster.machines[node], self._shells[node], self._lab.journal, boot_s
        )
        if spec.params["cause"] == "failed-supply" and isinstance(cluster, Simulated):
            return FailedSupply(label, cluster.simulators[node], cut)
        return cut

    def _hog(self, spec: FaultSpec, label: str) -> Fault:
        machine, hog = self._cluster.machines[spec.node], (ON_NODE / "hog.py").read_text()
        if not isinstance(machine, Guest):
            return self._scripted(spec, "hog", HOG=hog)
        node = next(node for node in self._scenario.nodes if node.name == spec.node)
        fault = self._scripted(spec, "hog", HOG=hog, CPUS=node.cpus, MEMORY_MB=node.memory_mb)
        return Confined(label, fault, machine, node.cpus) if spec.kind == "cpu-hog" else fault

    def _partition(self, spec: FaultSpec) -> Fault:
        hosts, direction = self._cluster.inventory.hosts, spec.params["direction"]
        peers = ", ".join(
            hosts[peer].networks[spec.params["network"]].address for peer in spec.params["peers"]
        )
        return self._scripted(
            spec,
            "firewall",
            INBOUND="" if direction == "outbound" else f"ip saddr {{ {peers} }}",
            OUTBOUND="" if direction == "inbound" else f"ip daddr {{ {peers} }}",
        )

    def _scripted(self, spec: FaultSpec, script: str, **more: object) -> Fault:
        """The script gets each key as a variable. $TAG keeps what it makes apart from another fault's."""
        shell = self._shells[spec.node]
        variables: dict[str, Any] = {
            "FILE" if key == "path" else key.upper(): int(value) if isinstance(value, float) else value
            for key, value in spec.params.items()
        }
        same = digest(spec.kind, spec.node, spec.params)
        self._made[same] += 1
        variables |= {"DEED": spec.kind, "TAG": digest(same, self._made[same])[:6], **more}
        if "network" in spec.params:
            variables["DEVICE"] = shell.host.networks[spec.params["network"]].device
        return PlannedFault(spec.kind, shell, self._lab.journal, bundled(script), variables)

    def _edit(self, spec: FaultSpec, path: str, change: edit.Edit) -> Fault:
        restart = spec.params.get("restart", "")
        return edit.FileFault(spec.kind, self._shells[spec.node], self._lab.journal, path, change, restart)
