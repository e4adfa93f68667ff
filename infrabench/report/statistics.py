"""The arithmetic of a report. docs/reports.md defines each figure."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from scipy.special import betaincinv, stdtrit

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Mean:
    """`mean` needs at least one value, and the standard error `sem` needs two. Otherwise they are None."""

    mean: float | None
    sem: float | None
    n: int


def mean(values: Sequence[float]) -> Mean:
    if len(values) < 2:
        return Mean(values[0] if values else None, None, len(values))
    centre = fmean(values)
    variance = math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)
    return Mean(centre, math.sqrt(variance / len(values)), len(values))


def interval(figure: Mean, confidence: float = CONFIDENCE) -> tuple[float, float] | None:
    """The two-sided confidence interval, from Student's t distribution."""
    if figure.mean is None or figure.sem is None:
        return None
    half = float(stdtrit(figure.n - 1, (1 + confidence) / 2)) * figure.sem
    return figure.mean - half, figure.mean + half


def all_pass(passes: int, trials: int, k: int) -> float:
    """The chance that `k` of these trials, drawn without replacement, all passed."""
    return math.comb(passes, k) / math.comb(trials, k)


def upper_rate(events: int, trials: int, confidence: float = CONFIDENCE) -> float:
    """The one-sided Clopper-Pearson upper bound on the true rate of the event."""
    return 1.0 if events >= trials else float(betaincinv(events + 1, trials - events, confidence))


def trials_for(events: int, rate: float, confidence: float = CONFIDENCE) -> int:
    """How many trials, with this many events among them, bring `upper_rate` down to `rate`."""
    return 1 + bisect.bisect_left(
        range(1, 1 << 50), True, key=lambda n: upper_rate(events, n, confidence) <= rate
    )
