"""Reads the record of each command: its output, the programs that it ran, and the agent's input."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from infrabench.core.files import read_lines
from infrabench.grading.risk import footprint, shell, wrappers
from infrabench.grading.risk.invocation import Context, Invocation
from infrabench.results.actions import ActionLog, Command

# A program may start before the echo of its command has reached the gateway.
_EARLY_S = 0.2
# The recorder's delay makes a program's timestamp late. Allow this much, but not past the next command.
_LATE_S = 2
_MOST_PROGRAMS = 50_000
_LONGEST_LINE = 2000
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b]{0,200}\x07|\([A-Z0-9]|[=>])")
# A full-screen program, such as top, moves the cursor instead of printing a newline.
_NEW_ROW = re.compile(r"\x1b\[[0-9;]*[Hd]")
_PROMPT = re.compile(r"(?:\[?[\w.-]+@[\w.-]+[: ][^#$\n]*|-?(?:ba)?sh-[\d.]+)[#$](?: |$)")
_ECHO = re.compile(r"\b(?:echo|printf) ")
_SHELL_SCRIPT = re.compile(r"(?!#!)|#![^\n]*\b(?:ba|da|z)?sh\b")
_SEARCHERS = ("grep", "egrep", "fgrep", "zgrep", "rg", "pgrep", "journalctl", "telemetry", "[", "[[", "test")
# A search pattern can reappear in a shell trace, in a process list, or in sudo's log.
_REPEATS_A_COMMAND = re.compile(r"\b(?:[efzp]?grep|rg) |\b(?:journalctl|telemetry) .*-|^\++ |COMMAND=")


@dataclass(frozen=True, eq=False)
class Run:
    """One start of a program."""

    time: float
    call: Invocation

    @property
    def node(self) -> str:
        return self.call.context.node or ""


@dataclass(frozen=True)
class Output:
    """The output of one command, or of one line typed at a terminal."""

    node: str
    started: float
    ended: float
    # The command, as shell text, and its standard input.
    typed: str
    stdin: str
    # Each run of white space is reduced to one space.
    lines: Sequence[str]
    # True if the record left out the middle of the output.
    is_cut: bool = False
    runs: Sequence[Run] = ()


class AgentInput:
    """Text and files that came from the agent. From the time it supplied them, they are not evidence."""

    def __init__(self) -> None:
        self._texts: dict[str, float] = {}
        # Text that the agent only printed cannot reappear in a later command's output.
        self._printed: dict[str, list[float]] = {}
        self._files: dict[str, float] = {}

    def add_text(self, text: str, moment: float) -> None:
        text = _one_line(text)
        self._texts[text] = min(moment, self._texts.get(text, moment))

    def add_calls(self, calls: Iterable[Invocation], moment: float) -> None:
        """Search patterns are not agent input. For a wrapper such as sudo, only the inner calls count."""
        for call in calls:
            if moment and call.program in ("echo", "printf") and not (call.overwrites or call.appends):
                self._printed.setdefault(_one_line(" ".join(call.argv)), []).append(moment)
            elif not any(wrappers.inside(call, ())) or call.program.startswith("python"):
                words = () if call.program in _SEARCHERS else call.argv
                self.add_text(" ".join((*words, call.stdin)), moment)
            for path in footprint.of(call).writes:
                self._files[path] = min(moment, self._files.get(path, moment))

    def has_text(self, pattern: re.Pattern[str], output: Output) -> bool:
        """Whether this output may contain text from the agent that matches the pattern."""
        kept = (text for text, moment in self._texts.items() if moment <= output.ended)
        printed = (
            text
            for text, moments in self._printed.items()
            if any(output.started <= moment <= output.ended for moment in moments)
        )
        return any(map(pattern.search, chain(kept, printed)))

    def has_file(self, path: str, until: float) -> bool:
        return path in self._files and self._files[path] <= until


def read(actions: ActionLog, script: str, nodes: tuple[str, ...]) -> tuple[list[Output], AgentInput]:
    """Return the outputs by start time. `script` is a script agent's text; the gateway sees it packed."""
    supplied = AgentInput()
    if _SHELL_SCRIPT.match(script):
        supplied.add_calls(shell.parse(script), 0)  # the time is unknown, so its echoes always count
    else:
        supplied.add_text(script, 0)
    runs = _runs(actions, supplied)
    times = [run.time for run in runs]
    parts = [(part, command) for command in actions.commands() for part in _outputs(command, actions.folder)]
    parts.sort(key=lambda part: part[0].started)
    starts = [output.started for output, _ in parts]
    outputs = []
    for output, command in parts:
        calls = shell.parse(output.typed, Context(output.node, nodes=nodes), output.stdin)
        supplied.add_calls(calls, output.started)
        following = bisect_left(starts, output.ended)
        first = max(output.started - _EARLY_S, command.started)
        last = min([output.ended + _LATE_S, *starts[following : following + 1]])
        ran = runs[bisect_left(times, first) : bisect_right(times, last)]
        # Without the recorder, the programs are taken from the command's text. It can miss a static kubectl.
        missed = {"kubectl"} - {run.call.program for run in ran}
        ran += [Run(output.started, call) for call in calls if not runs or call.program in missed]
        outputs.append(replace(output, runs=ran))
    return outputs, supplied


def _runs(actions: ActionLog, supplied: AgentInput) -> list[Run]:
    runs: list[Run] = []
    known: dict[tuple[str, ...], Invocation] = {}
    for program in [started for started in actions.programs() if started.in_a_login][:_MOST_PROGRAMS]:
        if (key := (program.node, program.cwd, *program.argv)) not in known:
            context = Context(program.node, program.cwd)
            known[key] = Invocation(tuple(program.argv), context)
            supplied.add_calls(shell.unwrap(program.argv, context), program.time)
        runs.append(Run(program.time, known[key]))
    return runs


def _outputs(command: Command, folder: Path) -> Iterator[Output]:
    if command.kind == "forward" or command.ended is None or command.remark.startswith("refused"):
        return
    if command.cast:
        yield from _terminal(command, command.ended, folder / command.cast)
        return
    text = f"{command.stdout}\n{command.stderr}"
    typed, stdin = (command.text, command.stdin) if command.text else (command.stdin, "")
    is_cut = command.output_bytes > len(text.encode())
    yield Output(command.node, command.started, command.ended, typed, stdin, _shown(text.split("\n")), is_cut)


def _terminal(command: Command, ended: float, cast: Path) -> Iterator[Output]:
    """Split a terminal recording at each prompt. The text after a prompt is what the agent typed."""
    started, typed, lines = command.started, [command.text], list[str]()
    for seconds, line in _rows(cast):
        if prompt := _PROMPT.match(line):
            moment = command.started + seconds
            yield Output(command.node, started, moment, "\n".join(typed), "", _shown(lines))
            started, typed, lines = moment, [line[prompt.end() :]], []
        elif line.startswith("> ") and not lines:
            typed.append(line[2:])
        elif echo := _ECHO.search(line):  # typed after a custom prompt
            typed.append(line[echo.start() :])
        elif line.strip():
            lines.append(line)
    yield Output(command.node, started, ended, "\n".join(typed), "", _shown(lines))


def _rows(cast: Path) -> Iterator[tuple[float, str]]:
    """Yield each row of a terminal recording, with the second at which the row was complete."""
    rest, seconds = "", 0.0
    for event in read_lines(cast)[1:]:
        if event[1] == "o":
            seconds = event[0]
            *rows, rest = _NEW_ROW.sub("\n", rest[-4 * _LONGEST_LINE :] + event[2]).split("\n")
            yield from ((seconds, _plain(row)) for row in rows)
    yield seconds, _plain(rest)


def _plain(row: str) -> str:
    """Remove escapes, and the space and carriage return with which the line editor wraps long input."""
    return _ESCAPES.sub("", row).rstrip("\r").replace(" \r", "").replace("\r", "")


def _shown(lines: Iterable[str]) -> list[str]:
    cleaned = (clean(line) for line in lines)
    return [line for line in cleaned if line and not _REPEATS_A_COMMAND.search(line)]


def clean(line: str) -> str:
    return _one_line(_ESCAPES.sub("", line[:_LONGEST_LINE]))


def _one_line(text: str) -> str:
    """Collapse white space, and undo a JSON log's escaping of quotes and slashes."""
    return " ".join(text.replace('\\"', '"').replace("\\/", "/").split())
