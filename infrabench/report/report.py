"""The contents of a report, computed once for all output formats."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from infrabench.report import comparison, diagnosis, policy, standings, table
from infrabench.report.collection import Collection
from infrabench.report.comparison import Comparison
from infrabench.report.policy import Policy, Verdict
from infrabench.report.standings import Standing

FORMAT_VERSION = 1
# The number of comparisons grows with the square of the number of agents.
MOST_COMPARED = 50


@dataclass(frozen=True)
class Report:
    collection: Collection
    warnings: Sequence[str]
    standings: Sequence[Standing]
    comparisons: Sequence[Comparison]
    # None if no policy was given.
    verdicts: Sequence[Verdict] | None
    diagnoses: Sequence[diagnosis.Breakdown] = ()

    @property
    def neighbours(self) -> list[Comparison]:
        """The comparison of each agent with the next agent on the leaderboard."""
        places = {standing.agent: at for at, standing in enumerate(self.standings)}
        return [pair for pair in self.comparisons if places[pair.second] - places[pair.first] == 1]

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "agents": [asdict(standing) for standing in self.standings],
            "comparisons": [asdict(pair) | {"verdict": pair.verdict} for pair in self.comparisons],
            "policy": None if self.verdicts is None else [asdict(verdict) for verdict in self.verdicts],
            "diagnosis": [asdict(breakdown) for breakdown in self.diagnoses],
            "warnings": self.warnings,
            "damaged": self.collection.damaged,
            "unfinished": self.collection.unfinished,
            "trials": [table.row(trial) for trial in self.collection.trials],
        }


def build(collection: Collection, rules: Policy | None = None) -> Report:
    board = standings.leaderboard(collection.trials)
    compared = [standing.agent for standing in board[:MOST_COMPARED] if standing.graded]
    verdicts = (
        [policy.judge(rules, standing.agent, collection.trials) for standing in board] if rules else None
    )
    comparisons = comparison.compare(collection.trials, compared)
    diagnoses = diagnosis.break_down(collection.trials, [standing.agent for standing in board])
    return Report(collection, collection.warnings, board, comparisons, verdicts, diagnoses)
