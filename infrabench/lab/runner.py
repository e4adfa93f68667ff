"""Commands on a node, as root, whichever way they get there."""

import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from infrabench.core.errors import NodeError
from infrabench.core.text import last_lines

# Reads the whole program first: it is never a file or an argument, and no command in it can swallow the rest.
BASH = "bash -c " + shlex.quote('eval "$(cat)"')
# On a bare node: the Python of our own image, which is mounted beside the task's.
BORROWED_PYTHON = "/dev/.tools/loader --library-path /dev/.tools/libraries /dev/.tools/usr/bin/python3"


@dataclass(frozen=True)
class Completed:
    status: int
    stdout: bytes
    stderr: bytes


class Runner(ABC):
    name: str
    interpreter = "python3"

    @abstractmethod
    def run(self, command: str, *, stdin: bytes = b"", seconds: float = 60) -> Completed:
        """Raises `NodeError` if the node does not answer in time."""

    def output(self, command: str, *, stdin: bytes = b"", seconds: float = 60) -> str:
        """The output of a command that must succeed."""
        done = self.run(command, stdin=stdin, seconds=seconds)
        if done.status:
            said = last_lines((done.stderr or done.stdout).decode(errors="replace"))
            raise NodeError(f"{self.name}: `{command[:60]}` failed ({done.status}): {said}")
        return done.stdout.decode(errors="replace")

    def python(self, program: Path, *, stdin: bytes = b"", seconds: float = 120) -> str:
        """Run one of our programs without leaving it on the node."""
        source = program.read_bytes()
        return self.output(python_loader(source, self.interpreter), stdin=source + stdin, seconds=seconds)


def python_loader(source: bytes, interpreter: str = Runner.interpreter) -> str:
    """The command that reads `source` from the start of its input, and runs it."""
    return f"{interpreter} -ISBc " + shlex.quote(f"import sys; exec(sys.stdin.buffer.read({len(source)}))")
