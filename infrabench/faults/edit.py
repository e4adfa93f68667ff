"""Faults that write or edit one file."""

import base64
import shlex
from collections.abc import Callable

from infrabench.core.errors import NodeError
from infrabench.faults.fault import NodeFault, bundled
from infrabench.lab.journal import Journal
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell

# From the file's content, if it exists, to the broken one. A ValueError says what the file lacks.
Edit = Callable[[bytes | None], bytes]


class FileFault(NodeFault):
    """The original is kept in the controller's journal, where the agent cannot find it."""

    def __init__(
        self, kind: str, shell: Shell, journal: Journal, path: str, edit: Edit, restart: str
    ) -> None:
        super().__init__(kind, shell, journal)
        self._path = path
        self._edit = edit
        self._restart = restart
        self._broken: bytes | None = None

    def is_active(self) -> bool:
        return self._broken is not None and read(self._shell, self._path) == self._broken

    def _plan_deed(self) -> NodeScript:
        return self._writer(self._broken)

    def _plan_undo(self) -> NodeScript:
        original = read(self._shell, self._path)
        try:
            self._broken = self._edit(original)
        except ValueError as error:
            raise NodeError(f"{self.label}: {self._path} {error}") from None
        return self._writer(original)

    def _writer(self, content: bytes | None) -> NodeScript:
        return NodeScript.bash(
            bundled("file"),
            "remove" if content is None else "write",
            variables={"FILE": self._path, "RESTART": self._restart},
            unexported={"content": base64.b64encode(content or b"").decode()},
        )


def read(shell: Shell, path: str) -> bytes | None:
    done = shell.run(f"cat -- {shlex.quote(path)}")
    return None if done.status else done.stdout


def replaced(old: str, new: str, text: bytes | None) -> bytes:
    if text is None or old.encode() not in text:
        raise ValueError(f"does not hold {old!r}")
    return text.replace(old.encode(), new.encode())


def with_record(name: str, address: str | None, hosts: bytes | None) -> bytes:
    """A hosts file in which `name` has this address, or none."""
    lines, wanted = [], name.lower().encode()
    for line in (hosts or b"").splitlines():
        words = line.partition(b"#")[0].split()
        names = [word for word in words[1:] if word.lower() != wanted]
        if len(names) == len(words[1:]):
            lines.append(line)
        elif names:
            lines.append(b" ".join([words[0], *names]))
    if address:
        lines.append(f"{address} {name}".encode())
    elif lines == (hosts or b"").splitlines():
        raise ValueError(f"has no record of {name}; use the cause wrong-record or blocked")
    return b"\n".join(lines) + b"\n"
