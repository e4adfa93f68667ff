"""Decides which trials are retried after an infrabench error."""

from collections import Counter

from infrabench.results.model import TrialResult
from infrabench.trial.window import ABORTED

# If this many trials in a row use up their retries, later trials of that scenario and agent get none.
_MAX_EXHAUSTED = 2


class Retries:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._exhausted: Counter[tuple[str, str]] = Counter()

    def allow(self, result: TrialResult, tries: int) -> bool:
        """Call this for every result. `tries` includes the try that gave this result."""
        pair = (result.scenario, result.agent)
        if result.grade.status == "graded":
            self._exhausted[pair] = 0
            return False
        if result.grade.error == ABORTED or result.kept_lab or result.teardown_error:
            return False
        if tries <= self.limit and self._exhausted[pair] < _MAX_EXHAUSTED:
            return True
        self._exhausted[pair] += 1
        return False
