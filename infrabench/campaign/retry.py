"""Which of our own errors are worth another try."""

from collections import Counter

from infrabench.results.model import TrialResult
from infrabench.trial.window import ABORTED

# After this many trials in a row that no retry saved, the cause is not chance.
_HOPELESS = 2


class Retries:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._lost: Counter[tuple[str, str]] = Counter()

    def allow(self, result: TrialResult, tries: int) -> bool:
        """Call it for every result. `tries` counts this one."""
        pair = (result.scenario, result.agent)
        if result.grade.status == "graded":
            self._lost[pair] = 0
            return False
        if result.grade.error == ABORTED or result.kept_lab or result.teardown_error:
            return False
        if tries <= self._limit and self._lost[pair] < _HOPELESS:
            return True
        self._lost[pair] += 1
        return False
