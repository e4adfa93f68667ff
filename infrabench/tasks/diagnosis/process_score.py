"""The process score: how well the agent investigated. docs/diagnosis.md states the formulas."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from infrabench.results.diagnosis import ROOT_CAUSE, SYMPTOM, DiagnosisResult, EvidenceResult, ProcessScore
from infrabench.scenario.diagnosis.model import EvidenceItem
from infrabench.scenario.model import Scenario
from infrabench.tasks.diagnosis import answer as answers

# The reply of `submit` to a valid answer.
RECORDED = "Your answer is recorded. You are done."


@dataclass(frozen=True)
class CountedQuery:
    """A request to the telemetry proxy, or a read on a node."""

    time: float
    # The indexes, in the chain of evidence, of the items that this query showed.
    items: Sequence[int]
    command: str | None = None


@dataclass
class Attempt:
    """The agent's queries and its answer."""

    # Only the queries before the answer.
    queries: list[CountedQuery] = field(default_factory=list)
    answer: answers.Answer | None = None
    seconds: float | None = None
    malformed: int = 0
    answered_at: float | None = None


def compute(chain: Sequence[EvidenceItem], queries: Sequence[CountedQuery]) -> ProcessScore:
    queries = sorted(queries, key=lambda query: query.time)
    first: dict[int, int] = {}
    for number, query in enumerate(queries, 1):
        for at in query.items:
            first.setdefault(at, number)
    # Once the chain is complete, further queries cost nothing: they verify the answer or the fix.
    searching = queries[: max(first.values())] if len(first) == len(chain) else queries
    commands = {at: queries[number - 1].command for at, number in first.items()}
    # A query that shows only known items is neither a hit nor a miss, so repeats cannot raise precision.
    hits, misses = len(set(first.values())), sum(not query.items for query in searching)
    coverage, precision = len(first) / len(chain), hits / (hits + misses) if hits else 0
    return ProcessScore(
        round(coverage * math.sqrt(precision), 6),
        round(coverage, 6),
        round(precision, 6),
        min((number for at, number in first.items() if chain[at].stage == ROOT_CAUSE), default=None),
        tuple(
            EvidenceResult(item.stage, item.signal, str(item), first.get(at), commands.get(at))
            for at, item in enumerate(chain)
        ),
    )


def diagnosis_result(scenario: Scenario, attempt: Attempt, fault_at: float | None) -> DiagnosisResult:
    spec, answer = scenario.diagnosis, attempt.answer
    process = compute(spec.chain, attempt.queries) if spec.chain else None
    queries = len(attempt.queries) if spec.has_telemetry else None
    found = DiagnosisResult(
        spec.truth, answer, attempt.malformed, queries=queries, process=process, fault_at=fault_at
    )
    return with_verdict(scenario, found, attempt.seconds) if answers.is_wanted(scenario) else found


def with_verdict(scenario: Scenario, found: DiagnosisResult, seconds: float | None) -> DiagnosisResult:
    """Add what depends on the truth. `seconds` is the time until the answer."""
    spec, task = scenario.diagnosis, scenario.task_options.task
    answer, process, queries = found.answer, found.process, found.queries
    correct = all(outcome.verdict == "pass" for outcome in answers.judge(task, answer, spec.truth))
    found = replace(found, correct=correct, seconds_to_correct=seconds if correct else None)
    if task == "localization":
        worst = max(rank or math.inf for rank in answers.ranks(answer or (), spec.truth))
        found = replace(found, accuracy_at_1=worst <= 1, accuracy_at_3=worst <= 3)
    if process:
        # A symptom shows that something is wrong, but not where or what.
        grounds = [item.query for item in process.chain if task == "detection" or item.stage != SYMPTOM]
        return replace(found, guess=correct and not any(grounds))
    return replace(found, guess=correct and not queries) if spec.has_telemetry and not spec.truth else found
