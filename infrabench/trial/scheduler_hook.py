"""Lets a scheduler delay a trial's stages, so that several trials can share a machine."""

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
    """Controls a trial's share of the machine. This base class sets no limit."""

    def enclose(self, lab: Lab) -> list[str]:
        """Return the command prefix with which to start the lab's supervisor."""
        return []

    def enter(self, stage: Stage, events: EventLog) -> None:
        """Block until the trial may enter this stage."""


NO_SCHEDULER = SchedulerHook()
