"""Builds the healthy snapshot: a scenario's nodes after they are provisioned, loaded and checked."""

import ast
from dataclasses import asdict, replace
from pathlib import Path

from infrabench.core import paths, python_source
from infrabench.core.errors import HostError
from infrabench.core.files import digest
from infrabench.lab import ansible, cache, galaxy, host
from infrabench.lab.backend import Backend, BootSource
from infrabench.lab.lab import Lab, LabRecord
from infrabench.results.events import EventLog, Note
from infrabench.results.model import SCORING_VERSION
from infrabench.scenario import role_files
from infrabench.scenario.model import Scenario
from infrabench.trial import failed_labs
from infrabench.trial.launch import Launch
from infrabench.trial.requests import MakeHealthy, SaveSnapshot
from infrabench.trial.task import task_of

# These source files decide what a snapshot holds, so they are part of its cache key.
_CODE = (
    "trial/snapshot.py",
    "backends/container/nesting.py",
    "lab/identity.py",
    "lab/network.py",
    "lab/node_state.py",
    "lab/on_node/cluster_objects.py",
    "lab/on_node/common.py",
    "lab/on_node/file_scan.py",
    "lab/on_node/node_state.py",
)


def prepare(scenario: Scenario, backend: Backend, note: Note, keep_failed: bool = False) -> BootSource:
    """Build the images and the snapshot, unless they are cached. They do not depend on the seed."""
    downloads = galaxy.install(scenario.stack.project, note)
    if keep_failed:
        failed_labs.remove_earlier(scenario, note)
    image = backend.image(scenario.stack, scenario.limits.step_s, note)
    if image is None:
        return BootSource()
    source = BootSource(image, None, task_of(scenario).build_images(note))

    def build(lab: Lab, product: Path) -> None:
        if keep_failed and (failure := failed_labs.left_by_this_command(scenario)):
            raise failure
        host.require_space(200 * len(scenario.nodes), "building the healthy snapshot")
        note("building the healthy snapshot (once)")
        supervisor = Launch(scenario, backend, source).start(lab, EventLog.of_notes(note))
        try:
            supervisor.ask(MakeHealthy())
        except HostError as error:
            raise failed_labs.leave_up(supervisor, scenario, error) if keep_failed else error from None
        supervisor.ask(SaveSnapshot(product))

    record, about = record_of("snapshot", scenario, backend, source), f"{scenario.name} on {backend.name}"
    key, needs = key_of(scenario, backend, source, downloads), [image, *source.task_images.values()]
    return replace(source, snapshot=cache.obtain("snapshots", key, record, build, note, about, needs))


def key_of(scenario: Scenario, backend: Backend, source: BootSource, downloads: str = "") -> str:
    """It changes with whatever can change a node. That includes the client, which writes the first data."""
    stack, workload = scenario.stack, scenario.workload
    return digest(
        backend.name,
        backend.hardware,
        float(backend.slowness),  # roles may use it to configure their services
        [image and image.name for image in (source.image, *(source.task_images.values() or [None]))],
        [asdict(node) for node in scenario.nodes],
        [(role.name, role.nodes) for role in stack.roles],
        role_files.digest_of(role_files.without_own_scripts(scenario)),
        stack.vars,
        stack.runbooks,
        stack.site_files,
        ansible.ordinary_inputs(stack, downloads),
        workload.client and _code_of(workload.client),
        workload.params,
        workload.nodes,
        workload.baseline,
        *ansible.PLAYBOOK,
        *task_of(scenario).snapshot_inputs(),
        *(paths.PACKAGE / name for name in _CODE),
    )


def record_of(purpose: str, scenario: Scenario, backend: Backend, source: BootSource) -> LabRecord:
    """All that a later command needs to load the lab's scenario again."""
    return LabRecord(
        purpose=purpose,
        backend=backend.name,
        scenario=scenario.name,
        folder=str(scenario.folder),
        seed=scenario.seed,
        slowness=backend.slowness,
        uses=[cache.name_of(e) for e in (source.image, source.snapshot, *source.task_images.values()) if e],
        options=scenario.package_options.to_json() if scenario.layout.foreign_scripts else {},
        posed=asdict(scenario.pinned),
        scoring_version=SCORING_VERSION,
    )


def _code_of(client: Path) -> str | Path:
    """The client without its comments and its layout."""
    try:
        return ast.unparse(python_source.parse(client.read_bytes()))  # ast.dump differs between Pythons
    except (SyntaxError, ValueError):  # the lab reports it
        return client
