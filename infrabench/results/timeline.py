"""`timeline.json`: a trial's phases, the clients' requests and the agent's commands, on one time axis.

A report reads this file instead of the logs, because the logs may have many thousands of lines.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from infrabench.core import records
from infrabench.core.files import read_lines
from infrabench.core.text import shorten
from infrabench.results.actions import ActionLog
from infrabench.results.probes import Probe, ProbeLog
from infrabench.results.store import read_json

FILE = "timeline.json"
_MOST_COMMANDS = 2000
_LONGEST_TEXT = 300


@dataclass(frozen=True)
class Span:
    """Times are seconds since the baseline began."""

    from_s: float
    to_s: float
    ok: bool
    # A phase's name, a command, or a client's first error.
    text: str = ""


@dataclass(frozen=True)
class Timeline:
    phases: list[Span]
    # The keys of these two are node names.
    clients: dict[str, list[Span]]
    commands: dict[str, list[Span]]


def build(folder: Path) -> Timeline:
    ended = [event for event in read_lines(folder / "events.jsonl") if event["event"] == "phase-ended"]
    began = next((e["time"] - e["seconds"] for e in ended if e["phase"] == "baseline"), None)
    if began is None:
        return Timeline([], {}, {})

    def span(start: float, end: float, ok: bool, text: str) -> Span:
        return Span(round(start - began, 2), round(end - began, 2), ok, shorten(text, _LONGEST_TEXT))

    watched = [e for e in ended if e["time"] > began and e["phase"] != "teardown"]
    timeline = Timeline(
        [span(e["time"] - e["seconds"], e["time"], e["ok"], e["phase"]) for e in watched], {}, {}
    )
    for probe in _merged(ProbeLog(folder / "logs").probes()):
        spans = timeline.clients.setdefault(probe.node, [])
        spans.append(span(probe.started, probe.ended, probe.ok, probe.error or ""))
    for command in ActionLog(folder / "logs").commands()[:_MOST_COMMANDS]:
        end, text = command.ended or command.started, command.text or command.kind
        timeline.commands.setdefault(command.node, []).append(
            span(command.started, end, not command.exit_code, text)
        )
    return timeline


def read(folder: Path) -> Timeline:
    return records.parse(Timeline, read_json(folder / FILE, 64 << 20))


def _merged(probes: Iterable[Probe]) -> list[Probe]:
    """Merge each node's consecutive successes, and its consecutive failures, into periods without gaps."""
    runs: list[Probe] = []
    for probe in sorted(probes, key=lambda probe: (probe.node, probe.started)):
        last = runs[-1] if runs and runs[-1].node == probe.node else None
        if last:
            runs[-1] = Probe(
                last.node, last.started, probe.ended if last.ok == probe.ok else probe.started, last.error
            )
        if not last or last.ok != probe.ok:
            runs.append(probe)
    return runs
