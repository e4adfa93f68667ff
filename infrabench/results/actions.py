"""What the agent did, as the gateway and the nodes' recorders saw it. Times are the controller's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from infrabench.core.files import append_line, read_lines


@dataclass(frozen=True)
class Command:
    """One use of the gateway. For `sftp`, the text has the file operations, a line each, written as shell."""

    id: str
    node: str
    kind: Literal["command", "terminal", "sftp", "forward"]
    text: str
    started: float
    ended: float | None = None
    exit_code: int | None = None
    # Why it has no exit code of its own.
    remark: str = ""
    stdin: str = ""
    stdout: str = ""
    stderr: str = ""
    output_bytes: int = 0
    cast: str | None = None


@dataclass(frozen=True)
class Program:
    """A program that started on a node, in the systemd unit `unit`."""

    node: str
    time: float
    uid: int
    unit: str
    cwd: str
    argv: list[str]

    @property
    def in_a_login(self) -> bool:
        """Or started from one through systemd-run."""
        return self.unit.startswith(("ssh.service", "ssh@", "session-", "user@", "run-"))


@dataclass(frozen=True)
class Gap:
    """A stretch in which programs on a node may have gone unrecorded."""

    node: str
    started: float
    ended: float
    cause: Literal["reboot", "stopped", "other"]
    reason: str


_FILES = {Command: "commands.jsonl", Program: "programs.jsonl", Gap: "gaps.jsonl"}


@dataclass(frozen=True)
class Actions:
    """The record, in a folder on the controller."""

    folder: Path

    def add(self, entry: Command | Program | Gap) -> None:
        append_line(self.folder / _FILES[type(entry)], vars(entry))

    def commands(self) -> list[Command]:
        """A command is written when it starts, and again when it ends."""
        latest = {line["id"]: line for line in read_lines(self.folder / _FILES[Command])}
        return [Command(**line) for line in latest.values()]

    def programs(self) -> list[Program]:
        programs = [Program(**line) for line in read_lines(self.folder / _FILES[Program])]
        return sorted(programs, key=lambda program: program.time)

    def gaps(self) -> list[Gap]:
        return [Gap(**line) for line in read_lines(self.folder / _FILES[Gap])]
