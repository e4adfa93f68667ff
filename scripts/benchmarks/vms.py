"""Booting VMs, against restoring them."""

import statistics
import time

from benchmarks.measure import report
from infrabench.core import paths
from infrabench.lab import backend_selection
from infrabench.lab.backend import Backend, BootSource
from infrabench.lab.lab import LabRecord, owned
from infrabench.scenario.load import load
from infrabench.scenario.model import Scenario
from infrabench.trial import snapshot
from infrabench.trial.client import SupervisorClient


def vm_start(scenario: Scenario, backend: Backend, boot_source: BootSource) -> float:
    """Seconds from an empty lab to nodes that answer SSH with every unit started."""
    began = time.monotonic()
    with owned(LabRecord("benchmark", backend.name, slowness=backend.slowness)) as lab:
        SupervisorClient.start(lab, scenario, backend, boot_source, lambda _: None).call("boot")
        return time.monotonic() - began


def run(runs: int) -> None:
    """A boot from the image starts no service of the stack, and so flatters booting."""
    scenario = load(paths.SCENARIOS / "ipmi-node-power-recovery", 1)
    backend = backend_selection.choose(backend_selection.BackendOptions("libvirt"), scenario, print)
    saved = snapshot.prepare(scenario, backend, lambda _: None)
    boots = [vm_start(scenario, backend, BootSource(saved.image)) for _ in range(runs)]
    restores = [vm_start(scenario, backend, saved) for _ in range(runs)]
    report("3 VMs booted", "s", boots)
    report("3 VMs restored", "s", restores)
    print(f"Restoring is {statistics.median(boots) / statistics.median(restores):.1f} times as fast")
