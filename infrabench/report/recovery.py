"""How long an incident lasted after the agent got it."""

import math
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.core.records import RecordError
from infrabench.results import timeline
from infrabench.results.model import Grade
from infrabench.results.timeline import Timeline

NEVER = math.inf
_LONGEST_S = 10**9


def seconds(grade: Grade, folder: Path) -> float | None:
    """`NEVER` if the agent did not fix the incident, and None if the timeline is missing or damaged."""
    if not grade.is_fixed:
        return NEVER
    try:
        measured = _measure(timeline.read(folder))
    except (InputError, RecordError):
        return None
    return round(measured, 2) if measured is not None and 0 <= measured < _LONGEST_S else None


def _measure(times: Timeline) -> float | None:
    phases = {phase.text: phase for phase in times.phases}
    if not phases.keys() >= {"agent", "immediate"}:
        return None
    agent, first_gate = phases["agent"], phases["immediate"]
    # Later gates add load and reboot the nodes. Failures that begin there are not part of the incident.
    failures = [
        span
        for spans in times.clients.values()
        for span in spans
        if not span.ok and span.to_s > agent.from_s and span.from_s < first_gate.to_s
    ]
    recovered = max((span.to_s for span in failures), default=math.inf)
    if any(span.from_s <= agent.from_s for span in failures) and recovered <= first_gate.to_s:
        return recovered - agent.from_s
    # The clients do not show when this incident ended, so it lasted until the agent's work was done.
    return agent.to_s - agent.from_s
