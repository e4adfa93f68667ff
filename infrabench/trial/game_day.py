"""What a person who works on a lab gets: hints, the time that is left, and a debrief."""

import shlex
import time
from dataclasses import dataclass
from pathlib import Path

from infrabench.core import records
from infrabench.core.files import append_line, read_lines
from infrabench.core.text import shorten
from infrabench.faults.active import fault_type
from infrabench.lab.lab import Lab
from infrabench.results import fault_log
from infrabench.results.actions import ActionLog
from infrabench.results.probes import ProbeLog
from infrabench.scenario.document import read_text
from infrabench.scenario.model import Scenario, Source
from infrabench.trial.record import STAGING, Staging

_HINTS = "hints.jsonl"
# A client's state is reported only if it lasts this long. An intermittent fault would fill the timeline.
_STEADY_S = 5


@dataclass(frozen=True)
class Debrief:
    cause: list[str]
    # Each entry has the seconds since the operator began.
    timeline: list[tuple[float, str]]
    commands: list[tuple[float, str, str]]
    reference_fix: str
    sources: tuple[Source, ...]


def hint_times(folder: Path) -> list[float]:
    return read_lines(folder / _HINTS)


def take_hint(lab: Lab, scenario: Scenario) -> int:
    """Returns how many hints are now taken."""
    if len(hint_times(lab.folder)) < len(scenario.hints):
        append_line(lab.folder / _HINTS, time.time())
    return min(len(hint_times(lab.folder)), len(scenario.hints))


def staging_of(lab: Lab) -> Staging | None:
    path = lab.folder / STAGING
    return records.read(Staging, path) if path.exists() else None


def began(lab: Lab) -> float:
    """When the lab was handed to the operator."""
    staging = staging_of(lab)
    return float(staging.events[-1]["time"]) if staging else lab.record.created


def debrief(scenario: Scenario, logs: Path, start: float) -> Debrief:
    """`logs` is a lab's folder, or the folder `logs` of a trial."""
    events = [(start, "The incident was handed over.")]
    events += [(e.time, f"The fault {e.kind} on {e.node} was {e.what}.") for e in fault_log.read(logs)]
    events += [(moment, f"Hint {number} was taken.") for number, moment in enumerate(hint_times(logs), 1)]
    return Debrief(
        cause=list(scenario.debrief) or _faults_in_words(scenario),
        timeline=[(round(moment - start, 1), text) for moment, text in sorted(events + _outages(logs))],
        commands=[
            (round(moment - start, 1), node, text) for moment, node, text in _commands(ActionLog(logs))
        ],
        reference_fix=read_text(fix) if (fix := scenario.solutions.get("solve")) else "",
        sources=scenario.sources,
    )


def _faults_in_words(scenario: Scenario) -> list[str]:
    lines = [f"The root cause was in {cause.components[0]}." for cause in scenario.diagnosis.truth]
    for fault in scenario.faults + scenario.scheduled:
        fields = fault_type(fault.kind).model_fields
        shown = [f"{key}={value}" for key, value in fault.params.items() if fields[key].repr]
        lines.append(" ".join([f"Fault: {fault.kind} on {fault.node}", *shown]))
    return lines


def _outages(logs: Path) -> list[tuple[float, str]]:
    events = []
    last_failure: dict[str, float] = {}
    for probe in sorted(ProbeLog(logs).probes(), key=lambda probe: probe.started):
        if not probe.ok:
            if probe.node not in last_failure:
                events.append((probe.ended, f"Requests through {probe.node} began to fail: {probe.error}"))
            last_failure[probe.node] = probe.ended
        elif probe.started - last_failure.get(probe.node, probe.started) >= _STEADY_S:
            events.append((last_failure.pop(probe.node), f"Requests through {probe.node} stopped failing."))
    return events


def _commands(actions: ActionLog) -> list[tuple[float, str, str]]:
    """`scenario ssh` does not use the gateway, so only the programs that it started are known."""
    if typed := [command for command in actions.commands() if command.kind != "terminal"]:
        return [(command.started, command.node, command.text) for command in typed]
    started = (p for p in actions.programs() if p.in_a_login and p.argv and "sshd" not in p.argv[0])
    return [(program.time, program.node, shorten(shlex.join(program.argv), 400)) for program in started]
