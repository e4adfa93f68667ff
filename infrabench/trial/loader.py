"""From a folder and the user's options to a `Scenario`, through the task that accepts them."""

from dataclasses import replace
from pathlib import Path

from infrabench import plugins
from infrabench.core.errors import InputError
from infrabench.core.text import suggest
from infrabench.lab.lab import Lab
from infrabench.scenario import catalog
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import AS_WRITTEN, PLAIN, PackageOptions, TaskOptions
from infrabench.trial.task import LoadRequest, Task, task_of


def load(
    folder: Path,
    seed: int = 1,
    package_options: PackageOptions = AS_WRITTEN,
    task_options: TaskOptions = PLAIN,
) -> Scenario:
    """The incident that `seed` picks."""
    return _load(LoadRequest(folder, seed, task_options, package_options))


def validate(
    folder: Path,
    seed: int = 1,
    package_options: PackageOptions = AS_WRITTEN,
    task_options: TaskOptions = PLAIN,
) -> Scenario:
    """Like `load`, and also prove that no other seed picks an invalid value."""
    return _load(LoadRequest(folder, seed, task_options, package_options, every_seed=True))


def by_name(
    name: str, seed: int = 1, package_options: PackageOptions = AS_WRITTEN, task_options: TaskOptions = PLAIN
) -> Scenario:
    """Validate a bundled scenario, or the folder that a user has named."""
    if type(seed) is not int or not 0 <= seed < 2**32:
        raise InputError(f"seed: cannot use {seed!r:.40}; give a whole number from 0 to {2**32 - 1}")
    try:
        return validate(catalog.locate(name), seed, package_options, task_options)
    except OSError as error:
        raise InputError(
            f"{error.filename or name}: {error.strerror}; name a folder that you can read"
        ) from None


def of_lab(lab: Lab) -> Scenario:
    """With any edits that were made since the lab came up."""
    record = lab.record
    return by_name(record.folder, record.seed, record.package_options, record.task_options)


def scenario_digest(scenario: Scenario) -> str:
    return task_of(scenario).digest()


def require_task(name: str) -> None:
    known = [name for kind in _kinds().values() for name in kind.names]
    if name not in known:
        raise InputError(f"--task: there is no {name[:40]!r}; {suggest(name, known)}")


def _kinds() -> dict[str, type[Task]]:
    return {name: plugins.load("tasks", name) for name in plugins.names("tasks")}


def _load(request: LoadRequest) -> Scenario:
    require_task(request.task_options.task)
    for name, kind in sorted(_kinds().items(), key=lambda pair: pair[1].is_default):
        if scenario := kind.load(request):
            return replace(scenario, kind=name)
    raise InputError(
        f"{request.folder}: no scenario.yaml here, and no task.toml; "
        "make one with `infrabench scenario new DIR`"
    )
