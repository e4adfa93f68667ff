"""Tests whether one agent is better than another, on the incidents that both of them ran."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from infrabench.report import statistics
from infrabench.report.collection import StoredTrial
from infrabench.report.standings import safe_score

# With fewer pairs that differ, one agent wins all of them by chance more than one time in twenty.
FEWEST_UNTIED = 6
_TIE = 1e-9


@dataclass(frozen=True)
class Comparison:
    """`difference` is the first agent's mean safe score minus the second agent's."""

    first: str
    second: str
    pairs: int
    wins: int
    losses: int
    difference: float | None
    interval: tuple[float, float] | None
    winner: str | None

    @property
    def verdict(self) -> str:
        if self.winner:
            return f"{self.winner} is better"
        if not self.pairs:
            return "no incident in common"
        if not self.wins + self.losses:
            return "the same on every pair"
        return (
            "too few pairs differ to tell" if self.wins + self.losses < FEWEST_UNTIED else "could be chance"
        )


def compare(trials: Sequence[StoredTrial], agents: Sequence[str]) -> list[Comparison]:
    """Compare every pair of `agents`, in their order. Repeated trials of an incident are averaged."""
    seen: dict[str, dict[object, list[float]]] = defaultdict(lambda: defaultdict(list))
    for label, result in ((trial.label, trial.result) for trial in trials if trial.is_graded):
        incident = (result.scenario, result.scenario_digest, result.question, result.seed, result.rules)
        seen[label][incident].append(safe_score(result))
    means = {agent: {incident: fmean(scores) for incident, scores in seen[agent].items()} for agent in agents}
    return [_paired(first, second, means) for first, second in itertools.combinations(agents, 2)]


def _paired(first: str, second: str, means: Mapping[str, Mapping[object, float]]) -> Comparison:
    gaps = [
        score - means[second][incident]
        for incident, score in means[first].items()
        if incident in means[second]
    ]
    wins, losses = sum(gap > _TIE for gap in gaps), sum(gap < -_TIE for gap in gaps)
    figure = statistics.mean(gaps)
    interval, winner = statistics.interval(figure), None
    if interval:
        interval = max(interval[0], -1), min(interval[1], 1)
        if wins + losses >= FEWEST_UNTIED:
            winner = first if interval[0] > 0 else second if interval[1] < 0 else None
    return Comparison(first, second, len(gaps), wins, losses, figure.mean, interval, winner)
