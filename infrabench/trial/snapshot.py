"""The healthy snapshot: a scenario's nodes once provisioned, loaded and checked."""

from dataclasses import asdict
from pathlib import Path

import infrabench
from infrabench.backends.container import task_image as task_images
from infrabench.core.files import digest
from infrabench.lab import ansible, cache, host
from infrabench.lab.backend import Backend, BootSource
from infrabench.lab.lab import Lab, LabRecord
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario
from infrabench.tasks.package.model import Package
from infrabench.trial.client import SupervisorClient

# Our own code that decides what a snapshot holds.
_CODE = (
    "trial/snapshot.py",
    "lab/identity.py",
    "lab/network.py",
    "lab/node_state.py",
    "lab/on_node/node_state.py",
)


def prepare(scenario: Scenario, backend: Backend, note: Note) -> BootSource:
    """Build whatever is not cached yet. None of it depends on the seed."""
    image = backend.image(scenario.stack, scenario.limits.step_s, note)
    if image is None:
        return BootSource()

    package, task_image = scenario.package, None
    if package and package.container:
        task_image = task_images.obtain(package.container, scenario.name, note)

    def build(lab: Lab, product: Path) -> None:
        host.require_space(200 * len(scenario.nodes), "building the healthy snapshot")
        note("building the healthy snapshot (once)")
        supervisor = SupervisorClient.start(lab, scenario, backend, BootSource(image, None, task_image), note)
        supervisor.call("provision")
        # No seed is a word, so no trial finds one of its own writes already there.
        supervisor.call("baseline", data_seed="snapshot", preload=0)
        supervisor.call("save", folder=str(product))

    stack = scenario.stack
    key = digest(
        backend.name,
        backend.hardware,
        float(backend.slowness),  # roles may pace their services by it
        image.name,
        [asdict(node) for node in scenario.nodes],
        [(role.name, role.nodes) for role in stack.roles],
        sorted(digest(folder) for folder in stack.sources),
        stack.vars,
        stack.runbooks,
        *(scenario.workload.client, scenario.workload.params, scenario.workload.nodes),
        scenario.workload.baseline,
        *ansible.PLAYBOOK,
        *(_made_by(package, task_image) if package else ()),
        *(Path(infrabench.__file__).parent / name for name in _CODE),
    )
    record = LabRecord(
        "snapshot", backend.name, scenario.name, str(scenario.folder), slowness=backend.slowness
    )
    about = f"{scenario.name} on {backend.name}"
    needs = [image, *filter(None, [task_image])]
    return BootSource(image, cache.obtain("snapshots", key, record, build, note, about, needs), task_image)


def _made_by(package: Package, task_image: Path | None) -> list[object]:
    """setup.sh may read any file beside it."""
    setup = [package.setup.script.parent, package.variables, package.workdir] if package.setup else []
    return [
        package.type,
        package.network,
        package.numbers,
        package.aliases,
        task_image and task_image.name,
        *setup,
    ]
