"""Reads one trial's timeline and transcript for the page."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from infrabench.core.errors import InputError
from infrabench.core.records import RecordError
from infrabench.report.collection import StoredTrial
from infrabench.report.page import chart
from infrabench.report.page.chart import Chart
from infrabench.results import playback, timeline
from infrabench.results.playback import ShownStep

_LONGEST = 4000
_LARGEST_SCRIPT = 1 << 20


@dataclass(frozen=True)
class Line:
    # brief, script, thought, said, asked or answer
    kind: str
    text: str
    label: str = ""


@dataclass(frozen=True)
class Detail:
    trial: StoredTrial
    chart: Chart | None
    lines: Sequence[Line]
    # The number of lines that did not fit on the page.
    left_out: int
    # Why there is no timeline, or no transcript.
    problems: Sequence[str]


def read(trial: StoredTrial, budget: int) -> Detail:
    drawn, problems = None, []
    lines: list[Line] = []
    try:
        drawn = chart.draw(timeline.read(trial.folder))
    except (InputError, RecordError, ArithmeticError):
        problems.append("There is no timeline: timeline.json is missing or damaged.")
    try:
        lines = list(_lines(trial, playback.read(trial.folder).steps, min(_LONGEST, budget // 4)))
    except (InputError, OSError):
        problems.append("There is no transcript: trajectory.json is missing or damaged.")
    shown = 0
    while shown < len(lines) and budget > 0:
        budget, shown = budget - len(lines[shown].text) - 60, shown + 1
    return Detail(trial, drawn, lines[:shown], len(lines) - shown, problems)


def _lines(trial: StoredTrial, steps: Sequence[ShownStep], longest: int) -> Iterator[Line]:
    def line(kind: str, text: str, label: str = "") -> Iterator[Line]:
        text = text.replace("\r\n", "\n").strip("\n")
        if len(text) > longest:
            half = longest // 2
            text = f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
        if text.strip():
            yield Line(kind, text, label)

    for step in steps:
        when = "" if step.seconds is None else f"{step.seconds:.1f} s"
        if step.source != "agent":
            yield from line("brief", step.message)
            yield from line("script", _script(trial))
            continue
        yield from line("thought", step.reasoning, when)
        yield from line("said", step.message, when)
        for tool, arguments, answer in step.calls:
            yield from line("asked", _call_text(tool, arguments), when)
            yield from line("answer", answer)


def _script(trial: StoredTrial) -> str:
    path = trial.folder / "logs/agent-script.txt"
    if not path.is_file() or path.is_symlink() or path.stat().st_size > _LARGEST_SCRIPT:
        return ""
    return path.read_text(errors="replace")


def _call_text(tool: str, arguments: Mapping[str, Any]) -> str:
    if isinstance(command := arguments.get("command"), str):
        return f"{arguments.get('node') or ''}$ {command}"
    return f"{tool} {json.dumps(arguments, ensure_ascii=False)}"
