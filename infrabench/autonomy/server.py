"""Answers the nodes' `request` and `suggest` commands, in the trial's process."""

import json
import math
import re
import select
import socketserver
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from infrabench.autonomy.approval import Approval
from infrabench.core.errors import Interrupted
from infrabench.core.excerpt import Excerpt
from infrabench.core.host_names import find_node
from infrabench.core.text import with_unix_lines
from infrabench.recording.gateway.client import GatewayClient

# sysexits.h calls it EX_NOPERM.
DENIED = 77
# The gateway records up to 64 kB of a script, after quoting.
_LONGEST_TEXT = 32_000
_LONGEST_REASON = 2000
_LONGEST_MESSAGE = 1 << 20
_KEPT_BYTES = 1 << 20
_MOST_AT_ONCE = 16


@dataclass(frozen=True)
class Answer:
    status: int
    stdout: str = ""
    stderr: str = ""


@dataclass(frozen=True)
class _Request:
    reason: str
    command: str
    node: str | None = None
    timeout: Annotated[float, Field(gt=0)] | None = None


Handler = Callable[[str, Any, Callable[[], bool]], Answer]


class Requests:
    """Runs exactly the text that the approver has seen, through the gateway that has the privileges."""

    def __init__(self, approval: Approval, privileged: GatewayClient, nodes: Sequence[str]) -> None:
        self._approval = approval
        self._privileged = privileged
        self._nodes = nodes

    def __call__(self, sender: str, message: Any, is_withdrawn: Callable[[], bool]) -> Answer:
        try:
            request = TypeAdapter(_Request).validate_python(message)
        except ValidationError:
            raise ValueError("give a reason, a command, and a timeout above 0 or none") from None
        wanted = request.node or sender
        if not (node := find_node(wanted, self._nodes)):
            raise ValueError(f"there is no node {wanted[:80]!r}; use one of: {', '.join(self._nodes)}")
        _require_text("reason", request.reason, _LONGEST_REASON)
        _require_text("command", request.command, _LONGEST_TEXT)
        began = time.monotonic()
        decision = self._approval.ask(node, request.command, request.reason, is_withdrawn)
        verdict = f"{'approved' if decision.approved else 'denied'} after {time.monotonic() - began:.1f} s"
        said = " ".join(decision.message.split())
        remark = f"request: {verdict}{': ' * bool(said)}{said}\n"
        if not decision.approved or is_withdrawn():
            return Answer(DENIED, stderr=remark)
        stdout, stderr = Excerpt(_KEPT_BYTES), Excerpt(_KEPT_BYTES)
        status = self._privileged.run(
            node, request.command, seconds=request.timeout or math.inf, stdout=stdout, stderr=stderr
        )
        return Answer(status, stdout.text(), stderr.text() + remark)


class Suggestions:
    """Keeps the last script that was handed in."""

    script: str | None = None

    def __call__(self, sender: str, message: Any, is_withdrawn: Callable[[], bool]) -> Answer:
        script = message.get("script") if isinstance(message, dict) else None
        script = with_unix_lines(script).removeprefix("\ufeff") if isinstance(script, str) else ""
        _require_text("script", script, _LONGEST_TEXT)
        if script.startswith("#!") and not re.match(r"#![^\n]*[/ ](ba)?sh\b", script):
            raise ValueError("the script must be for bash; start any other interpreter from it")
        self.script = script
        return Answer(0, "Noted. The script runs after your work has ended.\n")


@contextmanager
def serving(path: Path, name: str, handle: Handler) -> Iterator[None]:
    """Serve the command `name` on a Unix socket. At the end, requests that still wait are withdrawn."""
    ended, slots = threading.Event(), threading.Semaphore(_MOST_AT_ONCE)

    class Connection(socketserver.StreamRequestHandler):
        timeout = 30

        def handle(self) -> None:
            with suppress(OSError, Interrupted):
                self.wfile.write(json.dumps(asdict(self._answer())).encode() + b"\n")

        def _answer(self) -> Answer:
            sender, line = self.rfile.readline().decode().strip(), self.rfile.readline(_LONGEST_MESSAGE)
            if not slots.acquire(blocking=False):
                return Answer(2, stderr=f"{name}: {_MOST_AT_ONCE} are open already; wait for them\n")
            try:
                return handle(sender, json.loads(line), self._is_withdrawn)
            except (ValueError, RecursionError) as error:
                return Answer(2, stderr=f"{name}: {error}\n")
            finally:
                slots.release()

        def _is_withdrawn(self) -> bool:
            """A client sends one line. After it, the socket is readable only when the client has gone."""
            return ended.is_set() or bool(select.select([self.connection], [], [], 0)[0])

    with socketserver.ThreadingUnixStreamServer(str(path), Connection) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            server.shutdown()


def _require_text(what: str, text: str, limit: int) -> None:
    if not text.strip() or re.search("[\0\ud800-\udfff]", text) or len(text.encode()) > limit:
        raise ValueError(f"the {what} must be UTF-8 text of 1 to {limit} bytes")
