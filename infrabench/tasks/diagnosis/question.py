"""Turns an incident into a question: sets its brief, its commands, its criteria and its healthy twin."""

from dataclasses import replace
from pathlib import Path
from string import Template

from infrabench.core.errors import InputError
from infrabench.scenario import variants
from infrabench.scenario.diagnosis.vocabulary import LEVELS, TYPES
from infrabench.scenario.layout import COMMAND_PORT
from infrabench.scenario.model import ALWAYS_CRITICAL, Criterion, Scenario
from infrabench.tasks.diagnosis import answer

_BRIEFS = Path(__file__).with_name("briefs")


def twin(seed: int, task: str) -> tuple[int, bool]:
    """Return the seed that selects the incident, and whether the lab stays healthy.

    In detection, seeds 2k-1 and 2k draw the same incident, and a hash of k says which of them gets the fault.
    """
    if task != "detection":
        return seed, False
    pair = (seed + 1) // 2
    return pair, variants.number(pair, "twin") % 2 == seed % 2


def ask(scenario: Scenario) -> Scenario:
    wants_answer = answer.is_wanted(scenario)
    if wants_answer and not scenario.diagnosis.truth:
        raise InputError(
            f"--task: {scenario.name} declares no truth, and so has mitigation only; leave it out"
        )
    # The port closes briefly when the agent's logins are killed, which must not count as a change.
    port = f"tcp/{COMMAND_PORT}"
    return replace(
        scenario,
        may_change={**scenario.may_change, "ports": (*scenario.may_change["ports"], port)},
        churn={**scenario.churn, "ports": (*scenario.churn["ports"], port)},
        commands=("telemetry",) * scenario.diagnosis.has_telemetry + ("submit",) * wants_answer,
        criteria=_criteria(scenario) if wants_answer else None,
        brief=_brief(scenario),
    )


def without_faults(scenario: Scenario) -> Scenario:
    return replace(
        scenario,
        problem=scenario.problem and replace(scenario.problem, healthy=True),
        diagnosis=replace(scenario.diagnosis, truth=(), chain=()),
        faults=(),
        scheduled=scenario.scheduled_noise,
        symptoms=(),
    )


def _criteria(scenario: Scenario) -> tuple[Criterion, ...]:
    """Grade the answer, and the critical invariants that need no load and no reboot."""
    answers = [Criterion(name, "immediate") for name in answer.ANSWER_CHECKS[scenario.task_options.task]]
    guards = [c for c in scenario.gate("immediate") + scenario.gate("live") if c.risk in ALWAYS_CRITICAL]
    return (*answers, *(replace(check, gate="immediate") for check in guards))


def _brief(scenario: Scenario) -> str:
    diagnosis, wants_answer = scenario.diagnosis, answer.is_wanted(scenario)
    facts = {
        "overview": diagnosis.overview,
        "entry": scenario.entry,
        "components": ", ".join(diagnosis.components),
        "levels": ", ".join(LEVELS),
        "types": ", ".join(TYPES),
    }
    names = ["overview", scenario.task_options.task, "answer"] * wants_answer
    names += ["telemetry"] * diagnosis.has_telemetry
    parts = [Template((_BRIEFS / f"{name}.md").read_text()).substitute(facts) for name in names]
    return "\n".join(parts if wants_answer else [scenario.brief, *parts])
