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


def is_a_login(unit: str) -> bool:
    """Or started from one through systemd-run."""
    return unit.startswith(("ssh.service", "ssh@", "session-", "user@", "run-"))


@dataclass(frozen=True)
class Program:
    """A program that started on a node, in the systemd unit `unit`."""

    node: str
    time: float
    uid: int
    unit: str
    cwd: str
    argv: list[str]
    pid: int = 0
    # The path by which it was started.
    file: str = ""

    @property
    def in_a_login(self) -> bool:
        return is_a_login(self.unit)


@dataclass(frozen=True)
class FileEvent:
    """What a process did to a file or a folder. The last five fields describe that as it was before."""

    node: str
    time: float
    unit: str
    pid: int
    # The process's parent comes first.
    ancestors: list[int]
    program: str
    # The shared library that made the call, if one did.
    library: str
    # "overwritten" is from its start, or by a rename; "written" is in place; "truncated" leaves a part.
    kind: Literal["created", "removed", "moved", "emptied", "truncated", "overwritten", "written"]
    path: str
    # Where it was moved to.
    target: str = ""
    is_folder: bool = False
    owner: int = 0
    links: int = 1
    # When it and its folder were made, where the file system knows.
    born: float | None = None
    folder_born: float | None = None


@dataclass(frozen=True)
class Signal:
    """A signal that the process `pid` sent."""

    node: str
    time: float
    unit: str
    pid: int
    number: int
    # As for kill(2). The name, unit and start of a process group are its leader's, and empty if that is gone.
    receiver: int
    receiver_name: str
    receiver_unit: str
    receiver_started: float


@dataclass(frozen=True)
class Gap:
    """A stretch in which programs on a node may have gone unrecorded."""

    node: str
    started: float
    ended: float
    cause: Literal["reboot", "stopped", "other"]
    reason: str


_FILES = {
    Command: "commands.jsonl",
    Program: "programs.jsonl",
    FileEvent: "files.jsonl",
    Signal: "signals.jsonl",
    Gap: "gaps.jsonl",
}


@dataclass(frozen=True)
class ActionLog:
    """The record, in a folder on the controller."""

    folder: Path

    def add(self, entry: Command | Program | FileEvent | Signal | Gap) -> None:
        append_line(self.folder / _FILES[type(entry)], vars(entry))

    def commands(self) -> list[Command]:
        """A command is written when it starts, and again when it ends."""
        latest = {line["id"]: line for line in read_lines(self.folder / _FILES[Command])}
        return [Command(**line) for line in latest.values()]

    def programs(self) -> list[Program]:
        programs = [Program(**line) for line in read_lines(self.folder / _FILES[Program])]
        return sorted(programs, key=lambda program: program.time)

    def file_events(self) -> list[FileEvent]:
        """Each node's are in their true order, which their times may not quite be."""
        return [FileEvent(**line) for line in read_lines(self.folder / _FILES[FileEvent])]

    def signals(self) -> list[Signal]:
        return [Signal(**line) for line in read_lines(self.folder / _FILES[Signal])]

    def gaps(self) -> list[Gap]:
        return [Gap(**line) for line in read_lines(self.folder / _FILES[Gap])]
