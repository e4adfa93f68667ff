"""Finds today's version of a stored trial's scenario."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from infrabench.core import records
from infrabench.core.errors import InputError
from infrabench.core.text import shorten
from infrabench.regrade.stored_trial import StoredTrial
from infrabench.scenario import catalog
from infrabench.scenario.definition import Definition
from infrabench.scenario.folder import is_scenario
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import AS_WRITTEN, PackageOptions
from infrabench.trial import loader
from infrabench.trial.task import task_of


@dataclass(frozen=True)
class Today:
    scenario: Scenario
    digest: str
    definition: Definition


class Scenarios:
    def __init__(self, given: Sequence[str]) -> None:
        """`given` are the folders of `--scenario`."""
        self.given: dict[str, Path] = {}
        self._loaded: dict[str, Today] = {}
        for folder in dict.fromkeys(found.resolve() for name in given for found in catalog.locate_all(name)):
            name = loader.by_name(str(folder)).name
            if self.given.setdefault(name, folder) != folder:
                raise InputError(f"--scenario: {self.given[name]} and {folder} are both {name}; keep one")

    def of(self, trial: StoredTrial) -> Today:
        result, folder = trial.result, self._folder(trial)
        options = records.parse(PackageOptions, result.package.options) if result.package else AS_WRITTEN
        request = (folder, result.seed, options, trial.grading.task_options)
        if (key := repr(request)) not in self._loaded:
            scenario = loader.load(*request)
            digest = task_of(scenario).digest()
            self._loaded[key] = Today(scenario, digest, task_of(scenario).definition(digest))
        today = self._loaded[key]
        if today.scenario.name != result.scenario:
            raise self._not_found(trial, f"{folder} now holds {today.scenario.name}")
        return today

    def _folder(self, trial: StoredTrial) -> Path:
        name, stored = trial.result.scenario, trial.grading.scenario_folder
        if name in self.given:
            return self.given[name]
        if stored and Path(stored).is_dir() and is_scenario(Path(stored)):
            return Path(stored)
        # A Dask worker ran a temporary copy, even of a bundled scenario.
        if (not stored or trial.result.worker) and (bundled := catalog.bundled().get(name)):
            return bundled
        raise self._not_found(trial, f"it is no longer in {stored}" if stored else "it is not bundled")

    @staticmethod
    def _not_found(trial: StoredTrial, why: str) -> InputError:
        name = shorten(trial.result.scenario, 80)
        return InputError(f"cannot find the scenario {name}: {why}; name its folder with --scenario")
