"""Proving a scenario's grader with real trials."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import infrabench
from infrabench.agents.choice import choose
from infrabench.campaign.audience import Audience
from infrabench.campaign.criteria import Judgement, judge
from infrabench.campaign.schedule import Pacing, run_all
from infrabench.core import paths
from infrabench.core.errors import InputError
from infrabench.core.files import write_json
from infrabench.lab.backend import Backend
from infrabench.results import store
from infrabench.results.model import TrialResult
from infrabench.scenario.load import load, scenario_digest
from infrabench.scenario.model import Scenario
from infrabench.trial.trial import Plan


@dataclass(frozen=True)
class Certificate:
    scenario: str
    scenario_digest: str
    backend: str
    folder: str
    trials: tuple[Judgement, ...]
    resumed: int
    errors: int

    @property
    def certified(self) -> bool:
        return not any(trial.problems for trial in self.trials)

    def to_json(self) -> dict[str, Any]:
        return {"certified": self.certified, **asdict(self)}


def plan(scenario: Scenario, backend: Backend, seeds: Sequence[int]) -> list[Plan]:
    """`noop` and the reference fix on every seed; other fixes and the controls on the first."""
    if not scenario.controls:
        raise InputError(f"{scenario.folder}: no controls; add a wrong fix under controls/, and declare it")
    others = [f"oracle:{name}" for name in scenario.solutions if name != "solve"]
    others += [f"control:{name}" for name in scenario.controls]
    plans = []
    for seed in seeds:
        variant = load(scenario.folder, seed)
        for name in ["noop", "oracle", *(others if seed == seeds[0] else [])]:
            plans.append(Plan(variant, backend, name, choose(name, variant), audit=name == "noop"))
    return plans


def certify(
    plans: Sequence[Plan], out: Path | None, pacing: Pacing, audience: Audience, resume: bool = False
) -> Certificate:
    scenario, backend = plans[0].scenario, plans[0].backend.name
    digest = scenario_digest(scenario)
    name = f"{scenario.name}_{backend}_{infrabench.__version__}_{digest[:12]}"
    folder = _unfinished(out or paths.home() / "certifications", name, resume)
    done = {(result.agent, result.seed): result for result in _graded(folder)}
    missing = [plan for plan in plans if (plan.agent_name, plan.scenario.seed) not in done]
    if resumed := len(plans) - len(missing):
        audience.note(f"resuming after {resumed} finished trials")
    audience.expect(
        [(plan.label, plan.scenario.name, plan.agent_name) for plan in missing], list(done.values())
    )
    done |= {(result.agent, result.seed): result for result in run_all(missing, folder, pacing, audience)}
    results = [done[plan.agent_name, plan.scenario.seed] for plan in plans]
    errors = sum(result.grade.status == "error" for result in results)
    trials = tuple(judge(scenario, results))
    certificate = Certificate(scenario.name, digest, backend, str(folder), trials, resumed, errors)
    if not errors:  # otherwise the same command runs just those trials again
        write_json(folder / "certificate.json", certificate.to_json())
    return certificate


def _unfinished(parent: Path, name: str, resume: bool) -> Path:
    """The folder of an interrupted certification, else a new one. Only `resume` replays one that passed."""
    number = 1
    while (parent / f"{name}_{number}" / "certificate.json").exists():
        number += 1
    last, new = parent / f"{name}_{number - 1}", parent / f"{name}_{number}"
    with suppress(OSError, ValueError, KeyError, TypeError):
        if resume and not new.exists() and json.loads((last / "certificate.json").read_bytes())["certified"]:
            return last
    return new


def _graded(folder: Path) -> list[TrialResult]:
    results = []
    for path in sorted(folder.glob("*/result.json")):
        with suppress(InputError):  # a damaged result is run again
            results.append(store.read_result(path.parent))
    return [result for result in results if result.grade.status == "graded"]
