"""The incident of a stored trial."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.results.diagnosis import Problem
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
    # Of a task package. A file cannot consent to egress.
    package_options: PackageOptions = AS_WRITTEN
    task_options: TaskOptions = PLAIN

    def bundled_name(self) -> str:
        if self.scenario not in catalog.bundled():
            raise InputError(
                f"{self.path}: {self.scenario[:80]!r} is not bundled; name its folder before --from"
            )
        return self.scenario

    def compare(self, scenario: Scenario) -> str:
        """Refuse a scenario that would give another incident. Returns a warning if it was merely edited."""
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


def read(trial: Path) -> StoredIncident:
    path = trial / "result.json" if trial.is_dir() else trial
    if not path.is_file():
        raise InputError(f"--from: {path}: no such file; {_REMEDY}")
    try:
        data = json.loads(read_text(path))
        stored = StoredIncident(
            path, data["scenario"], data["scenario_digest"], data["seed"], data["variant"]
        )
        if problem := data.get("problem"):
            own_problem = Problem(problem["name"], problem["target"])
            labels = (own_problem.label,) if own_problem.label else ()
            task_options = TaskOptions.of(
                {"task": data["task"], "problems": labels, "noise": problem["noise"]}
            )
            stored = replace(stored, task_options=task_options)
        if package := data.get("package"):
            own = package["options"]
            images = [f"{source}={to}" for source, to in own["images"].items()]
            given = own | {"image": images, "settle": own["settle_s"], "allow_egress": ()}
            stored = replace(stored, package_options=options.parse(given)[0])
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON: {error.msg}; {_REMEDY}") from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        raise InputError(f"{path}: not a trial's result; {_REMEDY}") from None
    if not isinstance(stored.scenario, str) or type(stored.seed) is not int or stored.seed < 0:
        raise InputError(f"{path}: its scenario or its seed is damaged; {_REMEDY}")
    return stored
