"""Compares booting VMs with restoring them from a snapshot."""

import os
import statistics
import time
from pathlib import Path

from benchmarks.measure import report
from infrabench.core import paths
from infrabench.lab import backend_selection
from infrabench.lab.backend import Backend, BootSource
from infrabench.lab.backend_kind import BackendOptions
from infrabench.lab.lab import LabRecord, owned
from infrabench.results.events import EventLog
from infrabench.scenario.model import Scenario
from infrabench.trial import snapshot
from infrabench.trial.launch import Launch
from infrabench.trial.loader import load
from infrabench.trial.runner import TaskRunner
from infrabench.trial.supervisor import Caller, Request


class Boot(Request[TaskRunner, None]):
    def run(self, subject: TaskRunner, caller: Caller[None]) -> None:
        subject.runtime.boot()


def vm_start(scenario: Scenario, backend: Backend, boot_source: BootSource) -> float:
    """Return the seconds from an empty lab until the nodes answer SSH and have started every unit."""
    began = time.monotonic()
    with owned(LabRecord("benchmark", backend.name, slowness=backend.slowness)) as lab:
        Launch(scenario, backend, boot_source).start(lab, EventLog(lambda _: None)).ask(Boot())
        return time.monotonic() - began


def run(runs: int) -> None:
    """A boot from the image starts none of the stack's services, so a real boot takes even longer."""
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])  # the supervisor imports this module
    scenario = load(paths.SCENARIOS / "ipmi-node-power-recovery", 1)
    backend = backend_selection.choose(BackendOptions("libvirt"), scenario, print)
    saved = snapshot.prepare(scenario, backend, lambda _: None)
    boots = [vm_start(scenario, backend, BootSource(saved.image)) for _ in range(runs)]
    restores = [vm_start(scenario, backend, saved) for _ in range(runs)]
    report("3 VMs booted", "s", boots)
    report("3 VMs restored", "s", restores)
    print(f"Restoring is {statistics.median(boots) / statistics.median(restores):.1f} times as fast")
