"""The public Python API, which `import infrabench` offers. docs/python.md describes it."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from infrabench.agents.api import Session
from infrabench.campaign import file, run
from infrabench.campaign.plan import Plan
from infrabench.campaign.selection import select
from infrabench.core.errors import CancelledError, InputError, Interrupted
from infrabench.lab.backend import Backend, RealHosts
from infrabench.results import store
from infrabench.results.events import Listener
from infrabench.results.model import TrialResult
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import TaskOptions
from infrabench.tasks.package import options as package_flags
from infrabench.trial import loader
from infrabench.trial.trial import StrPath, Trial

__all__ = ["Session", "Trial", "TrialResult", "load_results", "load_scenario", "run_campaign"]


def load_scenario(
    scenario: StrPath,
    *,
    seed: int = 1,
    task: str | None = None,
    problems: Sequence[str] = (),
    noise: bool = False,
    **package_options: Any,
) -> Scenario:
    """Read and validate a bundled scenario, a folder or a task package. It needs no root."""
    values = file.checked_keywords(package_options, package_flags.KEYS)
    options, cloud_image = package_flags.parse(values)
    if cloud_image:
        raise InputError("image: write FROM=TO here; give a cloud image to Trial")
    task_options = TaskOptions.of({"task": task, "problems": problems, "noise": noise})
    loaded = loader.by_name(os.fspath(scenario), seed, options, task_options)
    package_flags.require_used(options, [loaded])
    return loaded


def run_campaign(
    scenarios: StrPath | Sequence[StrPath] = (),
    agents: str | Sequence[str] = (),
    *,
    yes: bool = False,
    on_result: Callable[[TrialResult], None] = lambda _: None,
    on_event: Listener = lambda _: None,
    **options: Any,
) -> list[TrialResult]:
    """Like `infrabench run`: it runs the missing trials, and returns all results in the planned order."""

    def confirm(labs: Sequence[tuple[Scenario, Backend]]) -> None:
        if not yes and any(isinstance(backend, RealHosts) for _, backend in labs):
            raise InputError("this uses real hosts; read `infrabench run --dry-run`, and then pass yes=True")

    names = [scenarios] if isinstance(scenarios, str | os.PathLike) else scenarios
    campaign = file.compose(
        [os.fspath(name) for name in names],
        [agents] if isinstance(agents, str) else agents,
        file.checked_keywords(options),
    )
    found = select(campaign.selection, campaign.seed)
    try:
        return run.run_campaign(campaign, found, _Callbacks(on_result, on_event), run.Consent(confirm, yes))[
            0
        ]
    except Interrupted:
        raise CancelledError("the campaign was stopped; the same call resumes it") from None


def load_results(*folders: StrPath) -> list[TrialResult]:
    """The finished trials in and below these folders. It needs no root."""
    tops = [Path(folder) for folder in folders]
    for top in tops:
        if not top.is_dir():
            raise InputError(f"{top}: no such folder; name one that holds results")
    trials = (folder for top in tops for folder, finished in store.trial_folders(top) if finished)
    return [store.read_result(folder) for folder in dict.fromkeys(map(Path.resolve, trials))]


class _Callbacks:
    def __init__(self, on_result: Callable[[TrialResult], None], on_event: Listener) -> None:
        self._on_result = on_result
        self._on_event = on_event

    def expect(self, plan: Plan) -> None:
        pass

    def note(self, text: str) -> None:
        self._on_event({"event": "note", "text": text})

    warn = note

    def listener(self, label: str) -> Listener:
        return lambda event: self._on_event({**event, "trial": label})

    def finished(self, label: str, result: TrialResult) -> None:
        self._on_result(result)
