"""Builds the healthy snapshot: a scenario's nodes after they are provisioned, loaded and checked."""

from dataclasses import asdict
from pathlib import Path

from infrabench.core import paths
from infrabench.core.files import digest
from infrabench.lab import ansible, cache, galaxy, host
from infrabench.lab.backend import Backend, BootSource
from infrabench.lab.lab import Lab, LabRecord
from infrabench.results.events import EventLog, Note
from infrabench.scenario.model import Scenario
from infrabench.trial.launch import Launch
from infrabench.trial.requests import MakeSnapshot
from infrabench.trial.task import task_of

# These source files decide what a snapshot holds, so they are part of its cache key.
_CODE = (
    "trial/snapshot.py",
    "lab/identity.py",
    "lab/network.py",
    "lab/node_state.py",
    "lab/on_node/common.py",
    "lab/on_node/file_scan.py",
    "lab/on_node/node_state.py",
)


def prepare(scenario: Scenario, backend: Backend, note: Note) -> BootSource:
    """Build the images and the snapshot, unless they are cached. They do not depend on the seed."""
    downloads = galaxy.install(scenario.stack.project, note)
    image = backend.image(scenario.stack, scenario.limits.step_s, note)
    if image is None:
        return BootSource()

    task = task_of(scenario)
    task_image = task.build_image(note)

    def build(lab: Lab, product: Path) -> None:
        host.require_space(200 * len(scenario.nodes), "building the healthy snapshot")
        note("building the healthy snapshot (once)")
        launch = Launch(scenario, backend, BootSource(image, None, task_image))
        launch.start(lab, EventLog.of_notes(note)).ask(MakeSnapshot(product))

    stack = scenario.stack
    key = digest(
        backend.name,
        backend.hardware,
        float(backend.slowness),  # roles may use it to configure their services
        image.name,
        [asdict(node) for node in scenario.nodes],
        [(role.name, role.nodes) for role in stack.roles],
        sorted(digest(folder) for folder in stack.sources),
        stack.vars,
        stack.runbooks,
        ansible.ordinary_inputs(stack, downloads),
        scenario.workload.client,
        scenario.workload.params,
        scenario.workload.nodes,
        scenario.workload.baseline,
        *ansible.PLAYBOOK,
        task_image and task_image.name,
        *task.snapshot_inputs(),
        *(paths.PACKAGE / name for name in _CODE),
    )
    record = LabRecord(
        "snapshot", backend.name, scenario.name, str(scenario.folder), slowness=backend.slowness
    )
    about = f"{scenario.name} on {backend.name}"
    needs = [image, *filter(None, [task_image])]
    return BootSource(image, cache.obtain("snapshots", key, record, build, note, about, needs), task_image)
