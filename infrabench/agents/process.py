"""Running an agent's program on the controller: its logs, its time limit, and its end."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from infrabench.agents.agent import AgentContext
from infrabench.core import interrupt
from infrabench.core.credentials import StreamMasker
from infrabench.results.model import AgentRun

MAX_LOG_BYTES = 16 << 20
_LONGEST_LINE = 16 << 20
_LAST_WORDS_S = 1
_PATIENCE_S = 300


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    environment: Mapping[str, str]
    stdin: bytes = b""
    secrets: tuple[str, ...] = ()
    descriptors: tuple[int, ...] = ()


# Takes a line of standard output, and returns the limit that the agent has now reached, if any.
Reader = Callable[[bytes], str | None]


class _Log:
    def __init__(self, path: Path, secrets: Sequence[str], reader: Reader | None = None) -> None:
        self.file = path.open("wb")
        self.limit: str | None = None
        self._masker = StreamMasker(secrets)
        self._lines = StreamMasker(secrets)
        self._reader = reader
        self._pending = bytearray()

    def add(self, block: bytes) -> None:
        """An empty block ends it."""
        if self.file.tell() < MAX_LOG_BYTES:
            self.file.write(self._masker.masked(block))
            if self.file.tell() >= MAX_LOG_BYTES:
                self.file.write(b"\n[the rest of the output is not kept]\n")
            self.file.flush()
        if not self._reader:
            return
        *ends, rest = (block or b"\n").split(b"\n")
        for end in ends:
            line, self._pending = bytes(self._pending) + end, bytearray()
            self.limit = self.limit or self._reader(self._lines.masked(line) + self._lines.masked(b""))
        if len(self._pending) < _LONGEST_LINE:
            self._pending += rest


def run(launch: Launch, context: AgentContext, reader: Reader | None = None) -> AgentRun:
    """With a reader, standard output goes to it and to agent.jsonl. All else goes to agent.log."""
    with ExitStack() as cleanup:
        stdin = cleanup.enter_context(tempfile.TemporaryFile())
        stdin.write(launch.stdin)
        stdin.seek(0)
        logs = [_Log(context.logs / "agent.jsonl", launch.secrets, reader)] if reader else []
        logs.append(_Log(context.logs / "agent.log", launch.secrets))
        for log in logs:
            cleanup.enter_context(log.file)
        process = cleanup.enter_context(
            subprocess.Popen(
                launch.argv,
                env=launch.environment,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if reader else subprocess.STDOUT,
                pass_fds=launch.descriptors,
                start_new_session=True,
            )
        )
        cleanup.callback(_kill, process)
        streams = cleanup.enter_context(selectors.DefaultSelector())
        for stream, log in zip(filter(None, (process.stdout, process.stderr)), logs, strict=True):
            streams.register(stream, selectors.EVENT_READ, log)
        ending = _follow(process, streams, logs[0], context)
        if ending.exit_code is None:
            context.cut_off()
        for log in logs:
            log.add(b"")
        return ending


def blame_silence(run: AgentRun, waited_s: float, context: AgentContext) -> AgentRun:
    """For an agent that was waiting for its model when its window ended."""
    if run.ending == "timed-out" and waited_s > min(_PATIENCE_S, context.seconds / 2):
        return AgentRun("provider-failed", detail=f"no answer in {waited_s:.0f} s")
    return run


def _follow(
    process: "subprocess.Popen[bytes]", streams: selectors.BaseSelector, output: _Log, context: AgentContext
) -> AgentRun:
    deadline, exited = time.monotonic() + context.seconds, None
    while time.monotonic() < deadline and not context.aborted():
        interrupt.check()
        for key, _ in streams.select(interrupt.POLL_S if streams.get_map() else 0.005):
            if block := os.read(key.fd, 1 << 16):
                key.data.add(block)
            else:
                streams.unregister(key.fileobj)
        if output.limit:
            return AgentRun("limit-reached", detail=output.limit)
        # Not reaped yet, so that its id, which is also its group's, stays ours to kill.
        if status := os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            exited = exited or time.monotonic()
            if not streams.get_map() or time.monotonic() > exited + _LAST_WORDS_S:
                code = status.si_status + (0 if status.si_code == os.CLD_EXITED else 128)
                return AgentRun("crashed" if code else "finished", code)
    return AgentRun("timed-out")


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
