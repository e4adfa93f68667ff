"""A supervisor's first moments. This module imports little, so that the nodes start while the rest loads."""

import pkgutil
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from infrabench.lab.backend import Backend, BootSource, Cluster
from infrabench.lab.lab import Lab
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario

if TYPE_CHECKING:
    from infrabench.trial.runtime import LabRuntime


def launch(
    lab: Lab, note: Note, scenario: Scenario, backend: Backend, boot_source: BootSource
) -> "LabRuntime":
    if boot_source.snapshot:
        LabSecrets(boot_source.snapshot).copy_to(lab.folder)
    scenario = LabSecrets(lab.folder).fill(scenario)

    def start() -> Cluster:
        cluster = backend.create(lab, scenario, boot_source)
        cluster.inventory.save(lab.folder)
        note(f"starting {', '.join(cluster.machines)}")
        cluster.start()
        return cluster

    with ThreadPoolExecutor(1) as beside:
        starting = beside.submit(start)
        kind = "diagnosis.task:DiagnosisTask" if scenario.commands else "mitigation.task:MitigationTask"
        kind = "package.task:PackageTask" if scenario.package else kind
        make: type[LabRuntime] = pkgutil.resolve_name(f"infrabench.tasks.{kind}")

    return make(lab, note, scenario, starting.result(), boot_source)
