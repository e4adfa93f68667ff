"""Where a trial may be held back for the sake of others."""

from enum import IntEnum

from infrabench.lab.lab import Lab
from infrabench.results.events import EventLog


class Stage(IntEnum):
    PREPARING = 0
    BOOTING = 1
    STAGING = 2  # baseline and inject
    CONFIRMING = 3
    AGENT = 4
    GATES = 5
    ENDING = 6


class SchedulerHook:
    """A trial's share of the machine. This one has all of it."""

    def enclose(self, lab: Lab) -> list[str]:
        """The prefix for the lab's supervisor."""
        return []

    def enter(self, stage: Stage, events: EventLog) -> None:
        """Returns once the trial may go on."""


NO_SCHEDULER = SchedulerHook()
