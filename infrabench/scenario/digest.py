"""The hash that tells one version of a scenario from another."""

from pathlib import Path

from infrabench.core import paths
from infrabench.core.files import digest
from infrabench.scenario.document import read_bytes
from infrabench.scenario.folder import own_files
from infrabench.scenario.model import Scenario


def of_scenario(scenario: Scenario) -> str:
    """A hash of the folder, of those that it extends, and of the shared roles, client and verifiers."""
    used = {*scenario.stack.sources, *filter(None, [scenario.workload.client])}
    verifiers = {check.file for check in scenario.checks + scenario.symptoms}
    sources = b"".join(map(read_bytes, verifiers))
    used |= verifiers | {
        path for path in paths.VERIFIERS.glob("on_node/*.*") if path.name.encode() in sources
    }
    used |= {*scenario.solutions.values(), *(control.script for control in scenario.controls.values())}
    folders = (scenario.folder, *scenario.bases)
    shared = [path for path in used if not any(map(path.is_relative_to, folders))]
    shared.sort(key=lambda path: path.relative_to(paths.PLAYBOOKS.parent))
    return digest(of_each_file(scenario), *shared, *map(_of_folder, scenario.bases))


def of_each_file(scenario: Scenario) -> list[tuple[str, str]]:
    return _of_folder(scenario.folder)


def _of_folder(folder: Path) -> list[tuple[str, str]]:
    return [(str(file.relative_to(folder)), digest(file)) for file in own_files(folder)]
