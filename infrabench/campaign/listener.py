"""The interface for reporting a campaign's progress."""

from typing import Protocol

from infrabench.campaign.plan import Plan
from infrabench.results.events import Event, Listener
from infrabench.results.model import TrialResult


class ProgressListener(Protocol):
    """Called from any thread. A label is that of a planned trial."""

    def expect(self, plan: Plan) -> None:
        """This is called once, before any trial starts."""

    def note(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def listener(self, label: str) -> Listener: ...

    def finished(self, label: str, result: TrialResult) -> None:
        """This is not called for a result that is retried."""


def retrying(result: TrialResult) -> Event:
    text = f"trying again after an infrabench error ({result.folder}): {result.grade.error}"
    return {"event": "note", "text": text, "lasting": True}
