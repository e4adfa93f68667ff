"""How long the rest of a campaign will take."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from infrabench.results.model import TrialResult

# These phases do not help to predict the next trial's duration.
_INCIDENTAL = ("prepare", "waiting")


class Estimate:
    """Predicts a trial's duration from the most similar finished trials and the throughput so far."""

    def __init__(self) -> None:
        self._seconds: dict[tuple[str, ...], list[float]] = defaultdict(list)
        self._means: dict[tuple[str, ...], float] = {}
        self._worked_s = 0.0

    def learn(self, result: TrialResult, in_this_run: bool = True) -> None:
        seconds = sum(value for phase, value in result.timings.items() if phase not in _INCIDENTAL)
        self._worked_s += seconds if in_this_run else 0
        for key in _similarity_keys(result.scenario, result.agent) if result.grade.status == "graded" else ():
            self._seconds[key].append(seconds)
            self._means[key] = fmean(self._seconds[key][-50:])

    def left_s(self, open_trials: Iterable[tuple[str, str, float]], elapsed_s: float) -> float | None:
        """Each open trial has its scenario, its agent, and the seconds for which it has worked."""
        if not self._means:
            return None
        to_do, longest, worked = 0.0, 0.0, self._worked_s
        for scenario, agent, spent in open_trials:
            whole = next(self._means[key] for key in _similarity_keys(scenario, agent) if key in self._means)
            rest = max(whole - spent, 0)
            to_do, longest, worked = to_do + rest, max(longest, rest), worked + spent
        return max(to_do / max(worked / max(elapsed_s, 1), 1), longest)


def _similarity_keys(scenario: str, agent: str) -> tuple[tuple[str, ...], ...]:
    return (scenario, agent), (scenario,), ()
