"""Starting a scenario's supervisor. The nodes boot while that process imports the task's runner."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from infrabench.lab.backend import Backend, BootSource, Cluster
from infrabench.lab.lab import Lab
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.results.events import EventLog, Note
from infrabench.scenario.model import Scenario
from infrabench.trial.client import SupervisorClient
from infrabench.trial.runner import TaskRunner


@dataclass(frozen=True)
class Launch:
    scenario: Scenario
    backend: Backend
    boot_source: BootSource

    def start(self, lab: Lab, events: EventLog, outer_prefix: Sequence[str] = ()) -> SupervisorClient:
        supervisor = SupervisorClient(lab, events)
        supervisor.start([*outer_prefix, *self.backend.enclose(lab, self.scenario, events.note)], self.runner)
        return supervisor

    def runner(self, lab: Lab, note: Note) -> TaskRunner:
        """Called in the supervisor."""
        if self.boot_source.snapshot:
            LabSecrets(self.boot_source.snapshot).copy_to(lab.folder)
        scenario = LabSecrets(lab.folder).fill(self.scenario)

        def start_nodes() -> Cluster:
            cluster = self.backend.create(lab, scenario, self.boot_source)
            cluster.inventory.save(lab.folder)
            note(f"starting {', '.join(cluster.machines)}")
            cluster.start()
            return cluster

        with ThreadPoolExecutor(1) as pool:
            starting = pool.submit(start_nodes)
            from infrabench.trial.runtime import LabRuntime
            from infrabench.trial.task import task_of

            make_runner = task_of(scenario).runner()
        return make_runner(LabRuntime(lab, note, scenario, starting.result(), self.boot_source))
