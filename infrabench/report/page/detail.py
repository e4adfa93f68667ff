"""What the page shows of one trial beside its result: the timeline and the transcript."""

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
from infrabench.results.playback import Moment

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
    # Lines for which the page has no room.
    left_out: int
    # Why there is no timeline, or no transcript.
    problems: Sequence[str]


def read(trial: StoredTrial, room: int) -> Detail:
    drawn, problems = None, []
    lines: list[Line] = []
    try:
        drawn = chart.draw(timeline.read(trial.folder))
    except (InputError, RecordError, ArithmeticError):
        problems.append("There is no timeline: timeline.json is missing or damaged.")
    try:
        lines = list(_lines(trial, playback.read(trial.folder).moments, min(_LONGEST, room // 4)))
    except (InputError, OSError):
        problems.append("There is no transcript: trajectory.json is missing or damaged.")
    shown = 0
    while shown < len(lines) and room > 0:
        room, shown = room - len(lines[shown].text) - 60, shown + 1
    return Detail(trial, drawn, lines[:shown], len(lines) - shown, problems)


def _lines(trial: StoredTrial, moments: Sequence[Moment], longest: int) -> Iterator[Line]:
    def line(kind: str, text: str, label: str = "") -> Iterator[Line]:
        text = text.replace("\r\n", "\n").strip("\n")
        if len(text) > longest:
            half = longest // 2
            text = f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
        if text.strip():
            yield Line(kind, text, label)

    for moment in moments:
        when = "" if moment.seconds is None else f"{moment.seconds:.1f} s"
        if moment.source != "agent":
            yield from line("brief", moment.message)
            yield from line("script", _script(trial))
            continue
        yield from line("thought", moment.reasoning, when)
        yield from line("said", moment.message, when)
        for tool, arguments, answer in moment.calls:
            yield from line("asked", _asked(tool, arguments), when)
            yield from line("answer", answer)


def _script(trial: StoredTrial) -> str:
    path = trial.folder / "logs/agent-script.txt"
    if not path.is_file() or path.is_symlink() or path.stat().st_size > _LARGEST_SCRIPT:
        return ""
    return path.read_text(errors="replace")


def _asked(tool: str, arguments: Mapping[str, Any]) -> str:
    if isinstance(command := arguments.get("command"), str):
        return f"{arguments.get('node') or ''}$ {command}"
    return f"{tool} {json.dumps(arguments, ensure_ascii=False)}"
