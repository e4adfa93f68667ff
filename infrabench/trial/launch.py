"""A supervisor's first moments. This module imports little, so that the nodes start while the rest loads."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from infrabench.lab.backend import Backend, Cluster, Origin
from infrabench.lab.lab import Lab
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario

if TYPE_CHECKING:
    from infrabench.trial.incident import Incident


def launch(lab: Lab, note: Note, scenario: Scenario, backend: Backend, origin: Origin) -> "Incident":
    def start() -> Cluster:
        cluster = backend.create(lab, scenario, origin)
        cluster.site.save(lab.folder)
        note(f"starting {', '.join(cluster.machines)}")
        cluster.start()
        return cluster

    with ThreadPoolExecutor(1) as beside:
        starting = beside.submit(start)
        from infrabench.trial.incident import Incident

    return Incident(lab, note, scenario, starting.result(), origin)
