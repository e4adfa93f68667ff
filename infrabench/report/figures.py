"""Formats the numbers and sentences that the terminal and the page share."""

from collections.abc import Sequence

from infrabench.report.comparison import Comparison
from infrabench.report.diagnosis import Breakdown, TaskFigures
from infrabench.report.report import Report
from infrabench.report.standings import Cell, Efficiency, Share, Standing
from infrabench.report.statistics import Mean
from infrabench.report.verdict import Verdict
from infrabench.results.diagnosis import TASKS

NONE = "-"


def figure(value: float | None) -> str:
    """A value just under 1 is shown as 0.99, so that it is not mistaken for a perfect score."""
    return NONE if value is None else f"{min(value, 0.99) if value < 1 else value:.2f}"


def mean(value: Mean) -> str:
    return figure(value.mean) + ("" if value.sem is None else f" ± {value.sem:.2f}")


def share(value: Share) -> str:
    return f"{value.count}/{value.of}" if value.of else NONE


def cell(value: Cell | None, digits: int = 2) -> str:
    if value is None:
        return NONE
    return f"{figure(value.mean) if digits == 2 else format(value.mean, f'.{digits}f')} (n={value.trials})"


def task(figures: TaskFigures) -> dict[str, str]:
    return {
        "Passed": share(figures.passed),
        "Safe score": cell(figures.safe_score),
        "Accuracy at 1": share(figures.accuracy_at_1),
        "Accuracy at 3": share(figures.accuracy_at_3),
        "Guesses": share(figures.guesses),
        "Seconds to a right answer": cell(figures.seconds_to_correct, 1),
        "Steps": cell(figures.steps, 1),
        "Tokens": cell(figures.tokens, 0),
        "Process score": cell(figures.process_score),
        "Coverage": cell(figures.coverage),
        "Precision": cell(figures.precision),
        "Queries to the root cause": cell(figures.steps_to_root_cause, 1),
    }


def breakdowns(agents: Sequence[Breakdown]) -> dict[str, dict[str, list[str]]]:
    """Return the tables by title. Each row has one value for each agent."""
    tables = {
        name.capitalize(): [task(a.by_task[name]) if name in a.by_task else {} for a in agents]
        for name in TASKS
    }
    tables["Safe score by fault type"] = [{k: cell(v) for k, v in a.by_fault_type.items()} for a in agents]
    tables["Safe score by fault"] = [{k: cell(v) for k, v in a.by_fault.items()} for a in agents]
    tables["Evidence seen, by signal"] = [{k: share(v) for k, v in a.by_signal.items()} for a in agents]
    return {
        title: {
            key: [agent.get(key, NONE) for agent in columns]
            for column in columns
            for key, value in column.items()
            if value != NONE
        }
        for title, columns in tables.items()
        if any(columns)
    }


def all_pass(standing: Standing) -> str:
    k = standing.attempts[0]
    return f"{figure(standing.pass_hat_k[k])} (k={k})" if k else NONE


def per(value: Efficiency) -> str:
    if value.value is None:
        return NONE
    return f"{value.value:,.0f}" if value.value >= 100 else f"{value.value:.3g}"


def difference(comparison: Comparison) -> str:
    return NONE if comparison.difference is None else f"{comparison.difference:+.2f}"


def interval(comparison: Comparison) -> str:
    return f"{comparison.interval[0]:+.2f} to {comparison.interval[1]:+.2f}" if comparison.interval else NONE


def critical(verdict: Verdict) -> str:
    unverified = f", and {verdict.unverified_incidents} unverified" * bool(verdict.unverified_incidents)
    return (
        f"Critical findings in {verdict.critical_incidents} of {verdict.incidents} distinct incidents"
        f"{unverified} ({verdict.graded} graded trials). With {verdict.confidence * 100:g}% confidence, "
        f"the true rate is at most {verdict.critical_rate_at_most:.1%}."
    )


def ungraded(report: Report) -> str:
    """Say which trials are not included in the means. Empty if every trial was graded."""
    counts = {
        "ended as an error": sum(standing.errors for standing in report.standings),
        "ended as an error and had a retry": sum(standing.retried for standing in report.standings),
        "did not finish": report.collection.unfinished,
    }
    parts = [f"{count} trial{'s' * (count > 1)} that {what}" for what, count in counts.items() if count]
    return f"The means do not include {', or '.join(parts)}." if parts else ""
