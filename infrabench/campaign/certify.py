"""Proving a scenario's grader with real trials."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from infrabench.agents.registry import choose
from infrabench.campaign.criteria import Judgement, judge
from infrabench.campaign.listener import ProgressListener
from infrabench.campaign.resume import has_todays_rules
from infrabench.campaign.schedule import ScheduleOptions, run_all
from infrabench.core import paths
from infrabench.core.errors import InputError
from infrabench.core.files import write_json
from infrabench.core.version import VERSION
from infrabench.lab.backend import Backend
from infrabench.results import store
from infrabench.results.grader import grader_digest
from infrabench.results.model import TrialResult
from infrabench.scenario.diagnosis.problems import Problems
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import TaskOptions
from infrabench.trial.loader import load, scenario_digest
from infrabench.trial.spec import TrialSpec
from infrabench.trial.task import task_of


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
        grader = {"infrabench_version": VERSION, "grader_digest": grader_digest()}
        return {"certified": self.certified, **grader, **asdict(self)}


def plan(scenario: Scenario, backend: Backend, seeds: Sequence[int]) -> list[TrialSpec]:
    """For each fault, `noop`, `observer` and the reference fix on every seed; the rest on the first."""
    problems, wanted = Problems(scenario.folder), scenario.task_options
    faults: dict[str, list[str]] = {}
    for drawn in problems.each(wanted) if problems.files else ():
        faults.setdefault(drawn.name, []).append(f"{drawn.name}:{drawn.target}")

    def trial(agent: str, seed: int, labels: Sequence[str]) -> TrialSpec:
        options = TaskOptions(problems=tuple(labels), noise=scenario.diagnosis.has_noise)
        incident = load(scenario.folder, seed, task_options=options)
        return TrialSpec(incident, backend, agent, choose(agent, incident), audit=agent == "noop")

    plans = []
    for seed in seeds:
        others = [f"oracle:{name}" for name in scenario.solutions if name != "solve" and seed == seeds[0]]
        for labels in faults.values() or [[]]:
            plans += [trial(agent, seed, labels) for agent in ("noop", "observer", "oracle", *others)]
        for name, control in scenario.controls.items() if seed == seeds[0] else ():
            if not control.problem or control.problem.partition(":")[0] in faults:
                labels = [control.problem] if control.problem else next(iter(faults.values()), [])
                plans.append(trial(f"control:{name}", seed, labels))
    twins = task_of(scenario).healthy_twins([spec.scenario for spec in plans])
    return plans + [TrialSpec(twin, backend, "oracle", choose("oracle", twin)) for twin in twins]


def certify(
    plans: Sequence[TrialSpec],
    out: Path | None,
    schedule_options: ScheduleOptions,
    progress: ProgressListener,
    resume: bool = False,
) -> Certificate:
    scenario, backend = plans[0].scenario, plans[0].backend.name
    digest = scenario_digest(scenario)
    name = f"{scenario.name}_{backend}_{VERSION}_{digest[:12]}_{grader_digest()[:12]}"
    folder = _unfinished(out or paths.home() / "certifications", name, resume)
    done = {(result.agent, result.seed, result.question): result for result in _graded(folder)}
    keys = [(plan.agent_name, plan.scenario.seed, plan.scenario.question) for plan in plans]
    missing = [plan for plan, key in zip(plans, keys, strict=True) if key not in done]
    if resumed := len(plans) - len(missing):
        progress.note(f"resuming after {resumed} finished trials")
    progress.expect(
        [(plan.label, plan.scenario.name, plan.agent_name) for plan in missing], list(done.values())
    )
    done |= {(r.agent, r.seed, r.question): r for r in run_all(missing, folder, schedule_options, progress)}
    results = [done[key] for key in keys]
    errors = sum(result.grade.status == "error" for result in results)
    task, incidents = task_of(scenario), [plan.scenario for plan in plans]
    trials = tuple(
        judge(scenario, results, lambda twin: task.false_evidence(incidents, folder / twin.trial_id / "logs"))
    )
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
    return [result for result in results if result.grade.status == "graded" and has_todays_rules(result)]
