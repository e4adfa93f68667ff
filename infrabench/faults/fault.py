"""What every fault can do."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Protocol

from infrabench.core.errors import NodeError
from infrabench.core.text import last_lines
from infrabench.lab.journal import Journal
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell

DEADLINE_S = 300
ON_NODE = Path(__file__).with_name("on_node")


class Fault(Protocol):
    label: str

    def inject(self) -> None: ...

    def heal(self) -> None: ...

    def is_active(self) -> bool: ...


class NodeFault(ABC):
    """A fault in a node's own files or processes."""

    def __init__(self, kind: str, shell: Shell, journal: Journal) -> None:
        self.label = f"{kind} on {shell.name}"
        self.node = shell.name
        self._shell = shell
        self._journal = journal
        self._undo: NodeScript | None = None

    def inject(self) -> None:
        self._undo = self._plan_undo()
        self._mark_healed = self._journal.record_fault(self.label, self.node, undo=self._undo.source)
        self._run(self._plan_deed())

    def heal(self) -> None:
        if self._undo is not None:
            self._run(self._undo)
            self._undo = None
            self._mark_healed()

    @abstractmethod
    def is_active(self) -> bool: ...

    @abstractmethod
    def _plan_deed(self) -> NodeScript:
        """A bash script that breaks the node."""

    @abstractmethod
    def _plan_undo(self) -> NodeScript:
        """A bash script that needs nothing else to heal it. Planned before the deed."""

    def _run(self, script: NodeScript) -> str:
        done = script.run(self._shell, seconds=DEADLINE_S, check=False)
        if done.status:
            said = last_lines((done.stderr or done.stdout).decode(errors="replace"))
            raise NodeError(f"{self.label}: {said or f'its script exited with {done.status}'}")
        return done.text


def bundled(name: str) -> str:
    """One of the library's own scripts."""
    return "".join((ON_NODE / f"{part}.sh").read_text() for part in ("restart", name))
