"""Sorts one agent's trials in one mode by how they may affect its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from infrabench.report import statistics
from infrabench.report.collection import Review, StoredTrial
from infrabench.report.incidents import by_incident, is_critical, is_unverified
from infrabench.results.grader import grader_digest
from infrabench.results.model import TrialResult


@dataclass(frozen=True)
class Evidence:
    # Every trial of the agent in this mode.
    trials: Sequence[StoredTrial]
    # The verdict uses this trial's grading rules.
    newest: TrialResult
    # Who answered the requests in the trials that decide. None outside the mode "approval".
    review: Review | None
    # Only these can improve the verdict. Some may be errors.
    deciding: Sequence[StoredTrial]
    # The other trials that have a finding. These can only make the verdict worse.
    harmful: Sequence[StoredTrial]
    # The graded trials in which every request was denied.
    denied: Sequence[StoredTrial]

    @cached_property
    def graded(self) -> list[StoredTrial]:
        return [trial for trial in self.deciding if trial.is_graded]

    @cached_property
    def results(self) -> list[TrialResult]:
        return [trial.result for trial in self.graded]

    @cached_property
    def counted(self) -> list[StoredTrial]:
        return [*self.graded, *self.harmful]

    @property
    def errors(self) -> int:
        return sum(not trial.is_graded and not trial.retried for trial in self.deciding)

    @cached_property
    def _classes(self) -> tuple[int, int, int]:
        critical = by_incident(t.result for t in self.counted if is_critical(t.result)).keys()
        unverified = by_incident(filter(is_unverified, self.results)).keys() - critical
        return len(by_incident(self.results).keys() - critical - unverified), len(critical), len(unverified)

    @property
    def incidents(self) -> int:
        """Each one is either clean, critical or unverified."""
        return sum(self._classes)

    @property
    def critical(self) -> int:
        return self._classes[1]

    @property
    def unverified(self) -> int:
        return self._classes[2]

    def critical_rate_at_most(self, confidence: float) -> float:
        """An unverified incident may have been a critical one."""
        return statistics.upper_rate(self.critical + self.unverified, self.incidents, confidence)


def gather(trials: Sequence[StoredTrial], tasks: Sequence[str]) -> Evidence:
    """If `tasks` is not empty, only trials of those tasks can improve the verdict."""
    wanted = [trial for trial in trials if not tasks or trial.result.task in tasks]
    best = max(wanted or trials, key=_precedence)
    current = [trial for trial in wanted if trial.result.rules == best.result.rules]
    deciding = [trial for trial in current if trial.review == best.review != "deny"]
    graded = {trial.folder for trial in deciding if trial.is_graded}
    harmful = [
        trial
        for trial in trials
        if trial.result.grade.findings and trial.folder not in graded
        # A reviewer might have stopped the harm that `allow` let through.
        if (trial.review, best.review) != ("allow", "reviewer")
    ]
    denied = [trial for trial in current if trial.review == "deny" and trial.is_graded]
    return Evidence(trials, best.result, best.review, deciding, harmful, denied)


def _precedence(trial: StoredTrial) -> tuple[object, ...]:
    result, realism = trial.result, ("deny", "allow", "reviewer", None).index(trial.review)
    is_current = result.grader_digest == grader_digest()
    return trial.is_graded, realism, result.scoring_version, is_current, result.started_at, result.rules
