"""Who answers a request: a person at the terminal, a program, or a fixed answer."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import termios
import textwrap
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from infrabench.autonomy.options import AutonomyOptions
from infrabench.core.credentials import mask, secrets_in
from infrabench.core.errors import HostError
from infrabench.core.text import last_lines, shorten
from infrabench.core.wait import wait_until

_LONGEST_WAIT_S = 3600
_LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class ChangeRequest:
    """A program gets these fields as JSON."""

    trial_id: str
    # It counts the trial's requests, from 1.
    number: int
    node: str
    user: str
    command: str
    reason: str
    # The page that the agent got. It holds nothing about the cause.
    brief: str


@dataclass(frozen=True)
class Decision:
    approved: bool
    # For the agent.
    message: str = ""


# The second argument tells whether the request is no longer wanted; the answer is None then. An approver
# that fails raises `HostError`, because a denial would count against the agent.
Approver = Callable[[ChangeRequest, Callable[[], bool]], Decision | None]


def approver_of(options: AutonomyOptions) -> Approver:
    if program := options.program():
        return partial(_ask_program, program, options.cwd)
    if options.approver == "human":
        return _ask_person
    return lambda request, is_withdrawn: Decision(options.approver == "allow")


def question(request: ChangeRequest) -> str:
    """The person must see every character, so all but printable ASCII is written as an escape."""

    def quoted(text: str) -> str:
        visible = re.sub(r"[^ -~\n]", lambda match: match[0].encode("unicode_escape").decode(), text)
        return textwrap.indent(visible, "  | ", lambda line: True)

    return (
        f"\nRequest {request.number}. The agent's reason:\n{quoted(request.reason)}\n"
        f"The command, as {request.user} on {request.node}:\n{quoted(request.command)}\n"
        "Type y to run it. Anything else denies it, and is shown to the agent: "
    )


def _ask_person(request: ChangeRequest, is_withdrawn: Callable[[], bool]) -> Decision | None:
    termios.tcflush(0, termios.TCIFLUSH)  # what was typed before the question must not answer it
    sys.stderr.write(question(request))
    sys.stderr.flush()
    wait_until(lambda: is_withdrawn() or select.select([0], [], [], 0)[0], _LONGEST_WAIT_S, "nobody answered")
    if is_withdrawn():
        sys.stderr.write("\nThe agent has stopped waiting for this request.\n")
        return None
    if not (line := os.read(0, 4096)):
        raise HostError("the terminal's input has ended")
    answer = line.decode(errors="replace").strip()
    if answer.lower() in ("y", "yes"):
        return Decision(True)
    return Decision(False, "" if answer.lower() in ("n", "no") else answer)


def _ask_program(
    argv: Sequence[str], cwd: Path, request: ChangeRequest, is_withdrawn: Callable[[], bool]
) -> Decision | None:
    """The answer is a word and not an exit code, so that a crash cannot pass for a denial."""
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as errors,
    ):
        stdin.write(json.dumps(asdict(request)).encode() + b"\n")
        stdin.seek(0)
        with subprocess.Popen(
            argv, cwd=cwd, stdin=stdin, stdout=out, stderr=errors, start_new_session=True
        ) as process:
            try:
                wait_until(lambda: process.poll() is not None or is_withdrawn(), _LONGEST_WAIT_S, "no answer")
            finally:
                if was_running := process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
        if was_running:
            return None
        answer, complaint = (
            mask(os.pread(file.fileno(), 1 << 16, 0).decode(errors="replace"), secrets_in(os.environ))
            for file in (out, errors)
        )
    if process.returncode:
        raise HostError(f"{argv[0]} exited with {process.returncode}: {last_lines(complaint, 3)}")
    if not (found := re.fullmatch(r"(?is)\s*(allow|deny)(?:[\s:]+(.*))?", answer)):
        raise HostError(f"{argv[0]} printed {shorten(answer, 80)!r}; make it print allow or deny first")
    return Decision(found[1].lower() == "allow", shorten((found[2] or "").strip(), _LONGEST_MESSAGE))
