"""What every fault can do."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping

from infrabench.lab.journal import Journal
from infrabench.lab.ssh import Shell

DEADLINE_S = 300


class Fault(ABC):
    def __init__(self, kind: str, shell: Shell, journal: Journal) -> None:
        self.label = f"{kind} on {shell.name}"
        self._shell = shell
        self._journal = journal
        self._undo: str | None = None

    def inject(self) -> None:
        self._undo = self._plan_undo()
        self._journal.record("fault", self.label, node=self._shell.name, undo=self._undo)
        self._bash(self._plan_deed())

    def heal(self) -> None:
        if self._undo is not None:
            self._bash(self._undo)
            self._undo = None

    @abstractmethod
    def is_active(self) -> bool: ...

    @abstractmethod
    def _plan_deed(self) -> str:
        """A bash program that breaks the node."""

    @abstractmethod
    def _plan_undo(self) -> str:
        """A bash program that needs nothing else to heal it. Planned before the deed."""

    def _bash(self, program: str) -> None:
        self._shell.output(BASH, stdin=program.encode(), seconds=DEADLINE_S)


# Reads the whole program first: it is never a file or an argument, and no command in it can swallow the rest.
BASH = "bash -c " + shlex.quote('eval "$(cat)"')


def program(script: str, verb: str, variables: Mapping[str, object]) -> str:
    """A script, with its one argument and its variables."""
    exports = "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in variables.items())
    return f"{exports}set -- {verb}\n{script}"
