"""Who is told how a campaign is going."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from infrabench.results.events import Event, Listener
from infrabench.results.model import TrialResult


class ProgressListener(Protocol):
    """Called from any thread. A label is that of a planned trial."""

    def expect(self, trials: Sequence[tuple[str, str, str]], finished: Sequence[TrialResult]) -> None:
        """The label, scenario and agent of each trial to come; and those that are over already."""

    def note(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def listener(self, label: str) -> Listener: ...

    def finished(self, label: str, result: TrialResult, folder: Path) -> None:
        """Not for a result that is retried."""


def retrying(result: TrialResult, folder: Path) -> Event:
    text = f"trying again after an error of ours ({folder}): {result.grade.error}"
    return {"event": "note", "text": text, "lasting": True}
