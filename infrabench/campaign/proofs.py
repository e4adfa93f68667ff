"""What a certification consists of: the proofs that need no lab, and the trials with their order."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from infrabench.campaign.agent_spec import AgentSpec
from infrabench.campaign.plan import PlannedTrial
from infrabench.campaign.resume import Key
from infrabench.core.files import files_under
from infrabench.core.text import runnable_script
from infrabench.lab.backend import Backend
from infrabench.scenario.diagnosis.problems import Problems
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import TaskOptions
from infrabench.trial.loader import load, scenario_digest
from infrabench.trial.task import task_of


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


def cheapest_first(planned: Sequence[PlannedTrial]) -> list[PlannedTrial]:
    """`noop` leads, since it searches for leaks. A trial is longer for each check that waits and fails."""
    seeds = list(dict.fromkeys(trial.scenario.seed for trial in planned))

    def cost(trial: PlannedTrial) -> tuple[bool, int, int, int]:
        kind, _, name = trial.agent_spec.name.partition(":")
        # `observer` mostly sleeps. That is free beside the controls, and slow after them.
        rank = ("noop", "oracle", "observer", "control").index(kind)
        failures = len(trial.scenario.controls[name].fails) if kind == "control" else 0
        return trial.scenario.is_healthy, seeds.index(trial.scenario.seed), rank, failures

    return sorted(planned, key=cost)


def static_problems(incidents: Sequence[Scenario]) -> list[str]:
    """What the files alone show, and a trial would find only minutes later."""
    found = [*_script_problems(incidents[0])]
    return list(dict.fromkeys(found + [leak for incident in incidents for leak in _leaks(incident)]))


def _script_problems(scenario: Scenario) -> Iterator[str]:
    controls = [control.script for control in scenario.controls.values()]
    scripts = {
        path: runnable_script(path.read_bytes(), path) for path in (*scenario.solutions.values(), *controls)
    }
    for path, script in scripts.items():
        first_line = script.partition(b"\n")[0]
        if not first_line.startswith(b"#!") or b"bash" in first_line:
            # With -n, bash only parses. A script may turn extglob on for itself.
            parsed = subprocess.run(["bash", "-n", "-O", "extglob"], input=script, capture_output=True)
            if parsed.returncode:
                message = parsed.stderr.decode(errors="replace").partition("\n")[0].removeprefix("bash: ")
                yield f"{_named(path)}: {message}"
    for control in controls:
        for fix in scenario.solutions.values():
            if scripts[control] == scripts[fix]:
                yield f"{_named(control)} is a copy of {_named(fix)}, so no check can catch it"


def _leaks(scenario: Scenario) -> Iterator[str]:
    """Search the texts that go to the nodes unchanged, as the search on the nodes would."""
    texts = {
        str(fault.params["path"]): str(fault.params["content"])
        for fault in scenario.faults + scenario.backdrop
        if fault.kind == "file"
    }
    for file in files_under(scenario.stack.runbooks) if scenario.stack.runbooks else ():
        texts[_named(file)] = file.read_text("utf-8", "replace")
    for phrase in (*scenario.spoilers, *([scenario.name] if "-" in scenario.name else [])):
        pattern = re.compile(rf"(?<![a-z0-9]){re.escape(phrase.lower())}")
        for place, text in texts.items():
            if pattern.search(text.lower()):
                yield f"the answer leaks: {place} holds {phrase!r}"


def _named(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"
