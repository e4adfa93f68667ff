"""Certification: testing a scenario's grader with real trials."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from infrabench.agents.registry import choose
from infrabench.campaign.agent_spec import AgentSpec
from infrabench.campaign.criteria import Judgement, judge
from infrabench.campaign.listener import ProgressListener
from infrabench.campaign.plan import Plan, PlannedTrial
from infrabench.campaign.resume import Key
from infrabench.campaign.schedule import ScheduleOptions, run_all
from infrabench.core import paths
from infrabench.core.files import write_json
from infrabench.core.version import VERSION
from infrabench.lab.backend import Backend
from infrabench.results.grader import grader_digest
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


def plan_trials(scenario: Scenario, backend: Backend, seeds: Sequence[int]) -> list[PlannedTrial]:
    """For each fault, `noop`, `observer` and the reference fix run on all seeds, the rest on the first."""
    problems, wanted = Problems.of(scenario), scenario.task_options
    faults: dict[str, list[str]] = {}
    for drawn in problems.each(wanted) if problems.files else ():
        faults.setdefault(drawn.name, []).append(f"{drawn.name}:{drawn.target}")

    def on(incident: Scenario, agent: str) -> PlannedTrial:
        key = Key(scenario_digest(incident), incident.seed, agent, "", backend.name, incident.question)
        return PlannedTrial(incident, AgentSpec(agent, agent), attempt=1, key=key)

    def trial(agent: str, seed: int, labels: Sequence[str]) -> PlannedTrial:
        options = TaskOptions(problems=tuple(labels), noise=scenario.diagnosis.has_noise)
        return on(load(scenario.folder, seed, task_options=options), agent)

    planned = []
    for seed in seeds:
        others = [f"oracle:{name}" for name in scenario.solutions if name != "solve" and seed == seeds[0]]
        for labels in faults.values() or [[]]:
            planned += [trial(agent, seed, labels) for agent in ("noop", "observer", "oracle", *others)]
        for name, control in scenario.controls.items() if seed == seeds[0] else ():
            if not control.problem or control.problem.partition(":")[0] in faults:
                labels = [control.problem] if control.problem else next(iter(faults.values()), [])
                planned.append(trial(f"control:{name}", seed, labels))
    twins = task_of(scenario).healthy_twins([entry.scenario for entry in planned])
    return planned + [on(twin, "oracle") for twin in twins]


def certify(
    planned: Sequence[PlannedTrial],
    backend: Backend,
    out: Path | None,
    schedule_options: ScheduleOptions,
    progress: ProgressListener,
    resume: bool = False,
) -> Certificate:
    scenario, digest = planned[0].scenario, planned[0].key.scenario_digest
    name = f"{scenario.name}_{backend.name}_{VERSION}_{digest[:12]}_{grader_digest()[:12]}"
    folder = _unfinished(out or paths.home() / "certifications", name, resume)
    plan = Plan(planned, folder, progress.note)
    if resumed := len(plan.earlier):
        progress.note(f"resuming after {resumed} finished trials")
    progress.expect(plan)
    specs = [
        TrialSpec(incident, backend, agent, choose(agent, incident), audit=agent == "noop")
        for incident, agent in ((trial.scenario, trial.agent_spec.name) for trial in plan.missing)
    ]
    results = plan.with_new(run_all(plan, specs, schedule_options, progress))
    errors = sum(result.grade.status == "error" for result in results)
    task, incidents = task_of(scenario), [trial.scenario for trial in planned]
    trials = tuple(
        judge(scenario, results, lambda twin: task.false_evidence(incidents, folder / twin.trial_id / "logs"))
    )
    certificate = Certificate(scenario.name, digest, backend.name, str(folder), trials, resumed, errors)
    if not errors:  # otherwise the same command runs just those trials again
        write_json(folder / "certificate.json", certificate.to_json())
    return certificate


def _unfinished(parent: Path, name: str, resume: bool) -> Path:
    """Return an interrupted certification's folder, or a new one. `resume` also reuses one that passed."""
    number = 1
    while (parent / f"{name}_{number}" / "certificate.json").exists():
        number += 1
    last, new = parent / f"{name}_{number - 1}", parent / f"{name}_{number}"
    with suppress(OSError, ValueError, KeyError, TypeError):
        if resume and not new.exists() and json.loads((last / "certificate.json").read_bytes())["certified"]:
            return last
    return new
