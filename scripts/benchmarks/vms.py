"""Booting VMs, against restoring them."""

import statistics
import time

from benchmarks.measure import report
from infrabench.core import paths
from infrabench.lab import backends
from infrabench.lab.backend import Backend, Origin
from infrabench.lab.lab import Record, owned
from infrabench.scenario.load import load
from infrabench.scenario.model import Scenario
from infrabench.trial import snapshot
from infrabench.trial.remote import Remote


def vm_start(scenario: Scenario, backend: Backend, origin: Origin) -> float:
    """Seconds from an empty lab to nodes that answer SSH with every unit started."""
    began = time.monotonic()
    with owned(Record("benchmark", backend.name, slowness=backend.slowness)) as lab:
        Remote.start(lab, scenario, backend, origin, lambda _: None).call("boot")
        return time.monotonic() - began


def run(runs: int) -> None:
    """A boot from the image starts no service of the stack, and so flatters booting."""
    scenario = load(paths.SCENARIOS / "ipmi-node-power-recovery", 1)
    backend = backends.choose(backends.Request("libvirt"), scenario, print)
    saved = snapshot.prepare(scenario, backend, lambda _: None)
    boots = [vm_start(scenario, backend, Origin(saved.image)) for _ in range(runs)]
    restores = [vm_start(scenario, backend, saved) for _ in range(runs)]
    report("3 VMs booted", "s", boots)
    report("3 VMs restored", "s", restores)
    print(f"Restoring is {statistics.median(boots) / statistics.median(restores):.1f} times as fast")
