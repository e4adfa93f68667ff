"""The file by which an exported Harbor task names its incident."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from infrabench.core import records
from infrabench.core.errors import InputError
from infrabench.scenario import catalog
from infrabench.scenario.document import read_text
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import TaskOptions
from infrabench.trial import loader

FILE = "infrabench.json"


@dataclass(frozen=True)
class Reference:
    # A bundled scenario's name, or a folder on the controller.
    scenario: str
    seed: records.Integer
    task_options: TaskOptions
    scenario_digest: str
    format_version: records.Integer = 1

    @classmethod
    def to(cls, scenario: Scenario) -> "Reference":
        is_bundled = scenario.folder == catalog.bundled().get(scenario.folder.name)
        where = scenario.folder.name if is_bundled else str(scenario.folder)
        return cls(where, scenario.seed, scenario.task_options, loader.scenario_digest(scenario))

    def text(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"


def load(path: Path) -> Scenario:
    if not path.is_file():
        raise InputError(f"{path}: no such file; write the task with `infrabench export --format harbor`")
    try:
        named = records.parse(Reference, json.loads(read_text(path)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}; export the scenario again") from None
    scenario = loader.by_name(named.scenario, named.seed, task_options=named.task_options)
    if loader.scenario_digest(scenario) != named.scenario_digest:
        raise InputError(f"{path}: {named.scenario} has changed, and so may its brief; export it again")
    return scenario
