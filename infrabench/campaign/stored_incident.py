"""The incident of a stored trial."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from infrabench.core import records
from infrabench.core.errors import InputError
from infrabench.results.diagnosis import MITIGATION, Problem
from infrabench.scenario import catalog
from infrabench.scenario.document import read_text
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import AS_WRITTEN, PLAIN, PackageOptions, TaskOptions
from infrabench.tasks.package import options
from infrabench.trial.loader import scenario_digest

_REMEDY = "name a trial's folder, or the result.json in it"


@dataclass(frozen=True)
class StoredIncident:
    path: Path
    scenario: str
    digest: str
    seed: int
    variant: object
    # These are for a task package. Egress is left out, because only the user may allow it.
    package_options: PackageOptions = AS_WRITTEN
    task_options: TaskOptions = PLAIN

    def bundled_name(self) -> str:
        if self.scenario not in catalog.bundled():
            raise InputError(
                f"{self.path}: {self.scenario[:80]!r} is not bundled; name its folder before --from"
            )
        return self.scenario

    def compare(self, scenario: Scenario) -> str:
        """Raise if the scenario now gives a different incident. Return a warning if it was only edited."""
        if scenario.name != self.scenario:
            raise InputError(
                f"{self.path}: a trial of {self.scenario[:80]!r}; name that, not {scenario.name}"
            )
        if scenario.variant != self.variant:
            raise InputError(
                f"{self.path}: seed {self.seed} now picks other values; use the scenario as it was then"
            )
        if scenario_digest(scenario) != self.digest:
            return f"{scenario.name} has been edited since that trial. The seed still picks the same values."
        return ""


@dataclass(frozen=True)
class _Package:
    options: PackageOptions


@dataclass(frozen=True)
class _Result:
    """The keys of result.json that describe the incident."""

    scenario: str
    scenario_digest: str
    seed: Annotated[int, records.Constraint(ge=0)]
    variant: Any
    task: str = MITIGATION
    problem: Problem | None = None
    package: _Package | None = None


def read(trial: Path) -> StoredIncident:
    path = trial / "result.json" if trial.is_dir() else trial
    if not path.is_file():
        raise InputError(f"--from: {path}: no such file; {_REMEDY}")
    try:
        result = records.parse(_Result, json.loads(read_text(path)))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON: {error.msg}; {_REMEDY}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a trial's result: {error}; {_REMEDY}") from None
    stored = StoredIncident(path, result.scenario, result.scenario_digest, result.seed, result.variant)
    if problem := result.problem:
        labels = (problem.label,) if problem.label else ()
        task_options = TaskOptions.of({"task": result.task, "problems": labels, "noise": problem.noise})
        stored = replace(stored, task_options=task_options)
    if result.package:
        used = result.package.options
        images = [f"{source}={to}" for source, to in used.images.items()]
        given = asdict(used) | {"image": images, "settle": used.settle_s, "allow_egress": ()}
        stored = replace(stored, package_options=options.parse(given)[0])
    return stored
