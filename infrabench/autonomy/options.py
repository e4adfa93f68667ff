"""`--mode` and `--approver`."""

import os
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from infrabench.core.credentials import secrets_in_command
from infrabench.core.errors import InputError
from infrabench.core.text import suggest
from infrabench.results.model import MODES, Mode

# The user as whom the agent logs in, in a restricted mode.
VIEWER = "viewer"

_APPROVERS = ("human", "allow", "deny", "cmd:COMMAND")


@dataclass(frozen=True)
class AutonomyOptions:
    mode: Mode = "full"
    # Only the mode "approval" has one.
    approver: str | None = None
    # The approver's program starts in this folder.
    cwd: Path = field(default=Path(), compare=False)

    @classmethod
    def parse(cls, mode: str, approver: str | None, cwd: Path) -> "AutonomyOptions":
        if (lower := mode.strip().lower()) not in MODES:
            raise InputError(f"--mode: there is no {mode[:40]!r}; {suggest(mode, MODES)}")
        known = MODES[MODES.index(lower)]
        if known != "approval":
            return cls(known)
        kind, colon, command = (approver or "human").strip().partition(":")
        if kind.lower() + colon not in ("human", "allow", "deny", "cmd:"):
            raise InputError(f"--approver: {kind[:40]!r} is not an approver; {suggest(kind, _APPROVERS)}")
        return cls(known, kind.lower() + colon + command, cwd)

    @property
    def is_restricted(self) -> bool:
        return self.mode != "full"

    def check_approver(self) -> None:
        """Call it on the machine that runs the trial, before a lab is built."""
        if self.approver == "human" and not os.isatty(0):
            raise InputError(
                "--approver: a person needs a terminal; run this in one, or use allow, deny or cmd:COMMAND"
            )
        self.program()

    def program(self) -> list[str]:
        """The command line of a `cmd:` approver. It is empty for the others."""
        kind, _, command = (self.approver or "").partition(":")
        if kind != "cmd":
            return []
        if name := secrets_in_command(command):
            raise InputError(f"--approver: the value of {name} would be kept in the results; export it")
        try:
            first, *rest = shlex.split(command)
        except ValueError:
            raise InputError("--approver: write it like 'cmd:./approve.py --strict'") from None
        if not (found := shutil.which(self.cwd / first if "/" in first else first)):
            raise InputError(
                f"--approver: cannot run {first[:200]}; check its path, and that it is executable"
            )
        return [str(found), *rest]


FULL = AutonomyOptions()
