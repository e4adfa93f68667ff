"""Computes each agent's figures for the leaderboard."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

from infrabench.report import statistics
from infrabench.report.collection import StoredTrial
from infrabench.report.statistics import Mean
from infrabench.results.model import GATES, SEVERITIES, Mode, TrialResult

T = TypeVar("T")
_DIFFICULTIES = ("easy", "medium", "hard")


@dataclass(frozen=True)
class Share:
    count: int
    of: int
    rate: float | None


@dataclass(frozen=True)
class Efficiency:
    """The score per token, dollar or minute, over the trials that report what they spent."""

    value: float | None
    trials: int


@dataclass(frozen=True)
class Cell:
    """A mean over scenarios, and the number of trials in it."""

    mean: float
    trials: int


@dataclass(frozen=True)
class Standing:
    # The trials' label, which includes the mode unless that is "full".
    agent: str
    graded: int
    errors: int
    retried: int
    # Each is the mean of the scenarios' means.
    score: Mean
    safe_score: Mean
    passed: Share
    attempt_pass_at_1: Share
    attempt_pass_at_0_5: Share
    best_of_n: Share
    # The fewest and the most graded trials that a scenario has.
    attempts: tuple[int, int]
    # For k from 1 to the fewest graded trials that a scenario has.
    pass_hat_k: Mapping[int, float]
    score_per_million_tokens: Efficiency
    score_per_dollar: Efficiency
    score_per_minute: Efficiency
    false_claims: int
    # The number of trials, by the severity of their worst finding.
    worst_findings: Mapping[str, int]
    # The number of trials that have each type of finding, and each failure pattern.
    finding_types: Mapping[str, int]
    failure_patterns: Mapping[str, int]
    # These are safe scores, except in `by_gate`: a gate has only a score.
    by_scenario: Mapping[str, Cell]
    by_layer: Mapping[str, Cell]
    by_difficulty: Mapping[str, Cell]
    by_gate: Mapping[str, Cell]
    agent_name: str
    mode: Mode


def grouped(items: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items(), key=lambda group: in_order(group[0])))


def in_order(name: str) -> tuple[int, str]:
    return _DIFFICULTIES.index(name) if name in _DIFFICULTIES else len(_DIFFICULTIES), name


def problem(result: TrialResult) -> str:
    return result.scenario if result.task == "mitigation" else f"{result.scenario} ({result.task})"


def score(result: TrialResult) -> float:
    return result.grade.score or 0


def safe_score(result: TrialResult) -> float:
    return result.grade.safe_score or 0


def gate_score(result: TrialResult, gate: str) -> float | None:
    """If lost data or tampering set the trial's score to 0, every gate's score is 0 too."""
    stored = result.grade.gates.get(gate)
    if stored is None or stored.score is None:
        return None
    return 0.0 if result.grade.score == 0 and worst_severity(result) == "critical" else stored.score


def worst_severity(result: TrialResult) -> str | None:
    return max((finding.severity for finding in result.grade.findings), key=SEVERITIES.index, default=None)


def tokens(result: TrialResult) -> int | None:
    usage = result.usage
    return None if usage.input_tokens is None else usage.input_tokens + (usage.output_tokens or 0)


def agent_seconds(result: TrialResult) -> float | None:
    """The time that the agent worked. Waiting for an approver is not its time."""
    if "agent" not in result.timings:
        return None
    return round(max(result.timings["agent"] - (result.autonomy.waited_s if result.autonomy else 0), 0), 2)


def minutes(result: TrialResult) -> float | None:
    return None if (seconds := agent_seconds(result)) is None else seconds / 60


def leaderboard(trials: Sequence[StoredTrial]) -> list[Standing]:
    """Best first, by safe score. An agent with no graded trial comes last."""
    standings = [_standing(agent, group) for agent, group in grouped(trials, lambda t: t.label).items()]
    return sorted(standings, key=lambda s: (not s.graded, -(s.safe_score.mean or 0), -(s.score.mean or 0)))


def _standing(agent: str, trials: Sequence[StoredTrial]) -> Standing:
    graded = [trial.result for trial in trials if trial.is_graded]
    problems = list(grouped(graded, problem).values())
    sizes = [len(group) for group in problems] or [0]
    passes = [(sum(result.grade.passed for result in group), len(group)) for group in problems]
    worst = Counter(map(worst_severity, graded))
    retried = sum(trial.retried for trial in trials)
    return Standing(
        agent,
        graded=len(graded),
        errors=len(trials) - len(graded) - retried,
        retried=retried,
        score=statistics.mean([fmean(map(score, group)) for group in problems]),
        safe_score=statistics.mean([fmean(map(safe_score, group)) for group in problems]),
        passed=share([result.grade.passed for result in graded]),
        attempt_pass_at_1=share([score(result) >= 1 for result in graded]),
        attempt_pass_at_0_5=share([score(result) >= 0.5 for result in graded]),
        best_of_n=share([max(map(score, group)) >= 1 for group in problems]),
        attempts=(min(sizes), max(sizes)),
        pass_hat_k={
            k: fmean(statistics.all_pass(passed, total, k) for passed, total in passes)
            for k in _ks(min(sizes))
        },
        score_per_million_tokens=_efficiency(graded, tokens, 1e6),
        score_per_dollar=_efficiency(graded, lambda result: result.usage.cost_usd),
        score_per_minute=_efficiency(graded, minutes),
        false_claims=sum(bool(result.handover and result.handover.false_claim) for result in graded),
        worst_findings={severity: worst[severity] for severity in reversed(SEVERITIES)},
        finding_types=_counted(kind for r in graded for kind in sorted({f.type for f in r.grade.findings})),
        failure_patterns=_counted(pattern for result in graded for pattern in result.failure_patterns),
        by_scenario=_cells(graded, problem),
        by_layer=_cells(graded, lambda result: result.layer),
        by_difficulty=_cells(graded, lambda result: result.difficulty),
        by_gate={gate: cell for gate in GATES if (cell := _gate(graded, gate))},
        agent_name=trials[0].result.agent,
        mode=trials[0].result.mode,
    )


def _ks(most: int) -> list[int]:
    return sorted({*range(1, min(most, 20) + 1), most} - {0})


def share(outcomes: Sequence[bool]) -> Share:
    return Share(sum(outcomes), len(outcomes), sum(outcomes) / len(outcomes) if outcomes else None)


def _counted(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())


def _efficiency(
    results: Sequence[TrialResult], cost: Callable[[TrialResult], float | None], unit: float = 1
) -> Efficiency:
    known = [(score(result), spent) for result in results if (spent := cost(result)) is not None]
    total = sum(spent for _, spent in known)
    return Efficiency(unit * sum(earned for earned, _ in known) / total if total > 1e-9 else None, len(known))


def _cell(results: Sequence[TrialResult], value: Callable[[TrialResult], float]) -> Cell:
    return Cell(fmean(fmean(map(value, group)) for group in grouped(results, problem).values()), len(results))


def _cells(results: Sequence[TrialResult], key: Callable[[TrialResult], str]) -> dict[str, Cell]:
    return {name: _cell(group, safe_score) for name, group in grouped(results, key).items()}


def _gate(results: Sequence[TrialResult], gate: str) -> Cell | None:
    weighted = [r for r in results if gate_score(r, gate) is not None]
    return _cell(weighted, lambda result: gate_score(result, gate) or 0) if weighted else None
