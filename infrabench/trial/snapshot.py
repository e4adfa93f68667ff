"""The healthy snapshot: a scenario's nodes once provisioned, loaded and checked."""

from dataclasses import asdict
from pathlib import Path

import infrabench
from infrabench.core.files import digest
from infrabench.lab import ansible, cache, host
from infrabench.lab.backend import Backend, Origin
from infrabench.lab.container import task_image as task_images
from infrabench.lab.lab import Lab, Record
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario
from infrabench.scenario.package.model import Package
from infrabench.trial.remote import Remote

# Our own code that decides what a snapshot holds.
_CODE = (
    "trial/snapshot.py",
    "lab/identity.py",
    "lab/network.py",
    "lab/survey.py",
    "lab/on_node/survey.py",
)


def prepare(scenario: Scenario, backend: Backend, note: Note) -> Origin:
    """Build whatever is not cached yet. None of it depends on the seed."""
    image = backend.image(scenario.stack, scenario.limits.step_s, note)
    if image is None:
        return Origin()

    package, task_image = scenario.package, None
    if package and package.container:
        task_image = task_images.obtain(package.container, scenario.name, note)

    def build(lab: Lab, product: Path) -> None:
        host.require_space(200 * len(scenario.nodes), "building the healthy snapshot")
        note("building the healthy snapshot (once)")
        remote = Remote.start(lab, scenario, backend, Origin(image, None, task_image), note)
        remote.call("provision")
        # No seed is a word, so no trial finds one of its own writes already there.
        remote.call("baseline", data_seed="snapshot", preload=0)
        remote.call("save", folder=str(product))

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
    record = Record("snapshot", backend.name, scenario.name, str(scenario.folder), slowness=backend.slowness)
    about = f"{scenario.name} on {backend.name}"
    needs = [image, *filter(None, [task_image])]
    return Origin(image, cache.obtain("snapshots", key, record, build, note, about, needs), task_image)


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
