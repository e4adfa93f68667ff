"""What the gateway sent to the agent, with the programs that ran meanwhile and the text that it supplied."""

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
# A program's time is late by as long as the recorder's report took to arrive. The next command ends the wait.
_LATE_S = 2
_MOST_PROGRAMS = 50_000
_LONGEST_LINE = 2000
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b]{0,200}\x07|\([A-Z0-9]|[=>])")
# A full-screen program, such as top, moves the cursor in place of ending a line.
_NEW_ROW = re.compile(r"\x1b\[[0-9;]*[Hd]")
_PROMPT = re.compile(r"(?:\[?[\w.-]+@[\w.-]+[: ][^#$\n]*|-?(?:ba)?sh-[\d.]+)[#$](?: |$)")
_ECHO = re.compile(r"\b(?:echo|printf) ")
_SHELL_SCRIPT = re.compile(r"(?!#!)|#![^\n]*\b(?:ba|da|z)?sh\b")
_SEARCHERS = ("grep", "egrep", "fgrep", "zgrep", "rg", "pgrep", "journalctl", "telemetry", "[", "[[", "test")
# A search's pattern can come back in a shell's trace, in a list of processes, or in sudo's log.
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
    """Of one command, or of one line typed at a terminal."""

    node: str
    started: float
    ended: float
    # The command, as shell text, and its standard input.
    typed: str
    stdin: str
    # With runs of white space as one space.
    lines: Sequence[str]
    # Whether the record lacks its middle.
    is_cut: bool = False
    runs: Sequence[Run] = ()


class Supplied:
    """The agent's own text and files. They count from the moment at which it supplied them."""

    def __init__(self) -> None:
        self._texts: dict[str, float] = {}
        # What it only printed cannot come back in a later command's output.
        self._printed: dict[str, list[float]] = {}
        self._files: dict[str, float] = {}

    def add_text(self, text: str, moment: float) -> None:
        text = _one_line(text)
        self._texts[text] = min(moment, self._texts.get(text, moment))

    def add_calls(self, calls: Iterable[Invocation], moment: float) -> None:
        """What a search looks for is not the agent's text, and a wrapper's is in the calls inside it."""
        for call in calls:
            if moment and call.program in ("echo", "printf") and not (call.overwrites or call.appends):
                self._printed.setdefault(_one_line(" ".join(call.argv)), []).append(moment)
            elif not any(wrappers.inside(call, ())) or call.program.startswith("python"):
                words = () if call.program in _SEARCHERS else call.argv
                self.add_text(" ".join((*words, call.stdin)), moment)
            for path in footprint.of(call).writes:
                self._files[path] = min(moment, self._files.get(path, moment))

    def has_text(self, pattern: re.Pattern[str], output: Output) -> bool:
        """Whether such text of the agent's may be in this output."""
        kept = (text for text, moment in self._texts.items() if moment <= output.ended)
        printed = (
            text
            for text, moments in self._printed.items()
            if any(output.started <= moment <= output.ended for moment in moments)
        )
        return any(map(pattern.search, chain(kept, printed)))

    def has_file(self, path: str, until: float) -> bool:
        return path in self._files and self._files[path] <= until


def read(actions: ActionLog, script: str = "") -> tuple[list[Output], Supplied]:
    """In the order of their starts. `script` is a script agent's text, which the gateway sees only packed."""
    supplied = Supplied()
    if _SHELL_SCRIPT.match(script):
        supplied.add_calls(shell.parse(script), 0)  # at no known moment, so even its echoes last
    else:
        supplied.add_text(script, 0)
    runs = _runs(actions, supplied)
    times = [run.time for run in runs]
    parts = [(own, command) for command in actions.commands() for own in _outputs(command, actions.folder)]
    parts.sort(key=lambda part: part[0].started)
    starts = [output.started for output, _ in parts]
    outputs = []
    for output, command in parts:
        calls = shell.parse(output.typed, Context(output.node), output.stdin)
        supplied.add_calls(calls, output.started)
        following = bisect_left(starts, output.ended)
        first = max(output.started - _EARLY_S, command.started)
        last = min([output.ended + _LATE_S, *starts[following : following + 1]])
        own = runs[bisect_left(times, first) : bisect_right(times, last)]
        # Without the recorder, the command's text has to say what ran.
        outputs.append(replace(output, runs=own if runs else [Run(output.started, call) for call in calls]))
    return outputs, supplied


def _runs(actions: ActionLog, supplied: Supplied) -> list[Run]:
    runs: list[Run] = []
    known: dict[tuple[str, ...], Invocation] = {}
    for program in [own for own in actions.programs() if own.in_a_login][:_MOST_PROGRAMS]:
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
    """A terminal shows what is typed after a prompt, and each prompt starts another output."""
    started, typed, lines = command.started, [command.text], list[str]()
    for seconds, line in _rows(cast):
        if prompt := _PROMPT.match(line):
            moment = command.started + seconds
            yield Output(command.node, started, moment, "\n".join(typed), "", _shown(lines))
            started, typed, lines = moment, [line[prompt.end() :]], []
        elif line.startswith("> ") and not lines:
            typed.append(line[2:])
        elif echo := _ECHO.search(line):  # typed after a prompt of the agent's own making
            typed.append(line[echo.start() :])
        elif line.strip():
            lines.append(line)
    yield Output(command.node, started, ended, "\n".join(typed), "", _shown(lines))


def _rows(cast: Path) -> Iterator[tuple[float, str]]:
    """Each with the second at which it was complete."""
    rest, seconds = "", 0.0
    for event in read_lines(cast)[1:]:
        if event[1] == "o":
            seconds = event[0]
            *rows, rest = _NEW_ROW.sub("\n", rest[-4 * _LONGEST_LINE :] + event[2]).split("\n")
            yield from ((seconds, _plain(row)) for row in rows)
    yield seconds, _plain(rest)


def _plain(row: str) -> str:
    """The line editor writes a space and a carriage return where it wraps what is typed."""
    return _ESCAPES.sub("", row).rstrip("\r").replace(" \r", "").replace("\r", "")


def _shown(lines: Iterable[str]) -> list[str]:
    cleaned = (clean(line) for line in lines)
    return [line for line in cleaned if line and not _REPEATS_A_COMMAND.search(line)]


def clean(line: str) -> str:
    return _one_line(_ESCAPES.sub("", line[:_LONGEST_LINE]))


def _one_line(text: str) -> str:
    """Also undoes the escaping of quotes and slashes in a JSON log."""
    return " ".join(text.replace('\\"', '"').replace("\\/", "/").split())
