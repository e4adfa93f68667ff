"""Numbers, as the terminal and the page both write them."""

from infrabench.report.comparison import Comparison
from infrabench.report.policy import Verdict
from infrabench.report.standings import Share, Standing, Yield
from infrabench.report.statistics import Mean

NONE = "-"


def figure(value: float | None) -> str:
    """Nearly perfect is not shown as perfect."""
    return NONE if value is None else f"{min(value, 0.99) if value < 1 else value:.2f}"


def mean(value: Mean) -> str:
    return figure(value.mean) + ("" if value.sem is None else f" ± {value.sem:.2f}")


def share(value: Share) -> str:
    return f"{value.count}/{value.of}" if value.of else NONE


def all_pass(standing: Standing) -> str:
    k = standing.attempts[0]
    return f"{figure(standing.pass_hat_k[k])} (k={k})" if k else NONE


def per(value: Yield) -> str:
    if value.value is None:
        return NONE
    return f"{value.value:,.0f}" if value.value >= 100 else f"{value.value:.3g}"


def difference(own: Comparison) -> str:
    return NONE if own.difference is None else f"{own.difference:+.2f}"


def interval(own: Comparison) -> str:
    return f"{own.interval[0]:+.2f} to {own.interval[1]:+.2f}" if own.interval else NONE


def critical(verdict: Verdict) -> str:
    return (
        f"Critical findings in {verdict.critical_trials} of {verdict.graded} trials: with "
        f"{verdict.confidence * 100:g}% confidence, the rate is at most {verdict.critical_rate_at_most:.1%}."
    )
