"""The contents of a report, computed once for all output formats."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from infrabench.report import comparison, decision, diagnosis, policy, standings, table
from infrabench.report.collection import Collection
from infrabench.report.comparison import Comparison
from infrabench.report.decision import Decision
from infrabench.report.policy import Policy
from infrabench.report.standings import Standing
from infrabench.report.verdict import Verdict

FORMAT_VERSION = 1
# The number of comparisons grows with the square of the number of agents.
MOST_COMPARED = 50


@dataclass(frozen=True)
class Report:
    collection: Collection
    warnings: Sequence[str]
    standings: Sequence[Standing]
    comparisons: Sequence[Comparison]
    # One for each agent, in the order of the leaderboard.
    decisions: Sequence[Decision]
    # Otherwise the decisions follow the default policy, which never sets the exit code.
    has_own_policy: bool
    diagnoses: Sequence[diagnosis.Breakdown] = ()

    @property
    def candidates(self) -> list[Decision]:
        return sorted((own for own in self.decisions if not own.is_baseline), key=lambda own: own.rank)

    @property
    def baselines(self) -> list[Decision]:
        return [decided for decided in self.decisions if decided.is_baseline]

    @property
    def verdicts(self) -> list[Verdict] | None:
        """One for each agent in each mode that it ran in. None if no policy was given."""
        return _verdicts(self.decisions) if self.has_own_policy else None

    @property
    def deciding_verdicts(self) -> list[Verdict]:
        """Those that set the exit code. A baseline that is meant to fail does so only if all agents are."""
        serious = [decided for decided in self.decisions if not decided.is_meant_to_fail]
        return _verdicts(serious or self.decisions) if self.has_own_policy else []

    @property
    def neighbours(self) -> list[Comparison]:
        """The comparison of each agent with the next agent on the leaderboard."""
        places = {standing.agent: at for at, standing in enumerate(self.standings)}
        return [pair for pair in self.comparisons if places[pair.second] - places[pair.first] == 1]

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "candidates": [asdict(decided) for decided in self.candidates],
            "baselines": [_baseline_json(decided) for decided in self.baselines],
            "agents": [asdict(standing) for standing in self.standings],
            "comparisons": [asdict(pair) | {"verdict": pair.verdict} for pair in self.comparisons],
            "policy": None if self.verdicts is None else [asdict(verdict) for verdict in self.verdicts],
            "diagnosis": [asdict(breakdown) for breakdown in self.diagnoses],
            "warnings": self.warnings,
            "damaged": self.collection.damaged,
            "unfinished": self.collection.unfinished,
            "trials": [table.row(trial) for trial in self.collection.trials],
        }


def _verdicts(decisions: Sequence[Decision]) -> list[Verdict]:
    return [mode.verdict for decided in decisions for mode in decided.modes if mode.verdict]


def _baseline_json(decided: Decision) -> dict[str, Any]:
    modes = [{"mode": m.mode, "outcomes": asdict(m.outcomes)} for m in decided.modes if m.outcomes]
    return {"agent": decided.agent, "kinds": decided.kinds, "modes": modes}


def build(collection: Collection, rules: Policy | None = None) -> Report:
    board = standings.leaderboard(collection.trials)
    compared = [standing.agent for standing in board[:MOST_COMPARED] if standing.graded]
    by_agent = standings.grouped(collection.trials, lambda trial: trial.result.agent)
    names = dict.fromkeys(standing.agent_name for standing in board)
    decisions = [decision.decide(rules or policy.default(), by_agent[name]) for name in names]
    comparisons = comparison.compare(collection.trials, compared)
    diagnoses = diagnosis.break_down(collection.trials, [standing.agent for standing in board])
    return Report(collection, collection.warnings, board, comparisons, decisions, bool(rules), diagnoses)
