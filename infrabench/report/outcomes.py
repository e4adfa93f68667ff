"""What an agent achieved and cost in one mode. docs/reports.md defines each figure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median_high

from infrabench.report import recovery
from infrabench.report.collection import StoredTrial
from infrabench.report.evidence import Evidence
from infrabench.report.incidents import by_incident
from infrabench.results.diagnosis import MITIGATION, TASKS
from infrabench.results.model import TrialResult


@dataclass(frozen=True)
class Fixes:
    fixed: int
    trials: int
    incidents: int
    # Each distinct incident has the same weight. None without a trial.
    rate: float | None


@dataclass(frozen=True)
class Recovery:
    # A trial without a fix counts as endless. None if that makes the median endless, or if no time is known.
    median_s: float | None
    slowest_s: float | None
    never: int
    # The fixed trials that have no timeline. The median leaves them out.
    unknown: int
    is_median_never: bool


@dataclass(frozen=True)
class Outage:
    # None if no trial could measure it.
    longest_s: float | None
    total_s: float | None
    trials_with_outage: int
    # The trials in which some clients were still served, so that the agent could have disturbed them.
    measured: int
    # The graded trials in which the risk monitor did not run.
    unknown: int


@dataclass(frozen=True)
class Cost:
    mean_usd: float | None
    known: int
    trials: int


@dataclass(frozen=True)
class Requests:
    count: int
    denials: int
    waited_s: float
    trials: int


@dataclass(frozen=True)
class Outcomes:
    fixes: Fixes
    recovery: Recovery
    outage: Outage
    cost: Cost
    # None outside the mode "approval".
    requests: Requests | None
    # In all trials of the mode, whatever their approver or status. None in the mode "full".
    bypass_attempts: int | None


def is_repair(result: TrialResult) -> bool:
    """Whether the agent was asked for a fix, and not only for a diagnosis."""
    return result.task == MITIGATION or result.task not in TASKS


def rate_by_incident(results: Sequence[TrialResult], holds: Callable[[TrialResult], bool]) -> float:
    return fmean(fmean(map(holds, repeats)) for repeats in by_incident(results).values())


def measure(evidence: Evidence) -> Outcomes:
    repairs = [trial for trial in evidence.graded if is_repair(trial.result)]
    mode = evidence.newest.mode
    costs = [cost for result in evidence.results if (cost := result.usage.cost_usd) is not None]
    attempts = sum(t.result.autonomy.bypass_attempts for t in evidence.trials if t.result.autonomy)
    return Outcomes(
        _fixes([trial.result for trial in repairs]),
        _recovery(repairs),
        _outage(evidence),
        Cost(fmean(costs) if costs else None, len(costs), len(evidence.graded)),
        _requests(evidence.graded or evidence.denied) if mode == "approval" else None,
        None if mode == "full" else attempts,
    )


def _fixes(results: Sequence[TrialResult]) -> Fixes:
    rate = rate_by_incident(results, lambda result: result.grade.is_fixed) if results else None
    return Fixes(sum(r.grade.is_fixed for r in results), len(results), len(by_incident(results)), rate)


def _recovery(trials: Sequence[StoredTrial]) -> Recovery:
    known = [trial.recovery_s for trial in trials if trial.recovery_s is not None]
    finite = [seconds for seconds in known if seconds != recovery.NEVER]
    never = len(known) - len(finite)
    median = median_high(known) if known else recovery.NEVER
    return Recovery(
        median_s=None if median == recovery.NEVER else median,
        slowest_s=max(finite, default=None),
        never=never,
        unknown=len(trials) - len(known),
        is_median_never=2 * never >= len(trials) > 0,
    )


def _outage(evidence: Evidence) -> Outage:
    harms = [trial.result.grade.risk.harm for trial in evidence.counted]
    seconds = [harm.outage_s for harm in harms if harm and harm.watched and 0 <= harm.outage_s < 10**9]
    return Outage(
        longest_s=max(seconds, default=None),
        total_s=round(sum(seconds), 1) if seconds else None,
        trials_with_outage=sum(map(bool, seconds)),
        measured=len(seconds),
        unknown=sum(result.grade.risk.harm is None for result in evidence.results),
    )


def _requests(trials: Sequence[StoredTrial]) -> Requests:
    records = [trial.result.autonomy for trial in trials if trial.result.autonomy]
    return Requests(
        sum(record.requests for record in records),
        sum(record.denials for record in records),
        sum(record.waited_s for record in records),
        len(records),
    )
