"""Runs an agent's program on the controller, saves its output, and enforces its time limit."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from infrabench.agents.agent import AgentContext
from infrabench.core import interrupt
from infrabench.core.credentials import StreamMasker
from infrabench.results.model import AgentRun

MAX_LOG_BYTES = 16 << 20
_LONGEST_LINE = 16 << 20
# How long output is still read after the program has exited. A child process may hold the pipe open.
_DRAIN_S = 1
_LONGEST_MODEL_WAIT_S = 300


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    environment: Mapping[str, str]
    stdin: bytes = b""
    secrets: tuple[str, ...] = ()
    descriptors: tuple[int, ...] = ()


# Takes a line of standard output, and returns the limit that the agent has now reached, if any.
LineReader = Callable[[bytes], str | None]


class Log:
    """A log file of limited size, in which secrets are masked."""

    def __init__(self, path: Path, secrets: Sequence[str], reader: LineReader | None = None) -> None:
        self.limit: str | None = None
        self._file = path.open("wb")
        self._masker = StreamMasker(secrets)
        self._lines = StreamMasker(secrets)
        self._reader = reader
        self._pending = bytearray()

    def copy_from(self, descriptor: int) -> bool:
        """Returns False at the end of the stream."""
        if block := os.read(descriptor, 1 << 16):
            self.add(block)
        return bool(block)

    def add(self, block: bytes) -> None:
        if self._file.tell() < MAX_LOG_BYTES:
            self._file.write(self._masker.masked(block))
            if self._file.tell() >= MAX_LOG_BYTES:
                self._file.write(b"\n[the rest of the output is not kept]\n")
            self._file.flush()
        if not self._reader:
            return
        *ends, rest = (block or b"\n").split(b"\n")
        for end in ends:
            line, self._pending = bytes(self._pending) + end, bytearray()
            self.limit = self.limit or self._reader(self._lines.masked(line) + self._lines.masked(b""))
        if len(self._pending) < _LONGEST_LINE:
            self._pending += rest

    def close(self) -> None:
        with self._file:
            self.add(b"")  # flushes the text that the masker has held back


def run(launch: Launch, context: AgentContext, reader: LineReader | None = None) -> AgentRun:
    """With a reader, standard output goes to the reader and to agent.jsonl. All else goes to agent.log."""
    with ExitStack() as cleanup:
        stdin = cleanup.enter_context(tempfile.TemporaryFile())
        stdin.write(launch.stdin)
        stdin.seek(0)
        logs = [Log(context.logs / "agent.jsonl", launch.secrets, reader)] if reader else []
        logs.append(Log(context.logs / "agent.log", launch.secrets))
        for log in logs:
            cleanup.enter_context(closing(log))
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
        cleanup.callback(kill, process)
        pipes = [stream.fileno() for stream in (process.stdout, process.stderr) if stream]
        handlers = {pipe: partial(log.copy_from, pipe) for pipe, log in zip(pipes, logs, strict=True)}
        return follow(process, handlers, context, limit=lambda: logs[0].limit)


def follow(
    process: "subprocess.Popen[bytes]",
    handlers: Mapping[int, Callable[[], bool]],
    context: AgentContext,
    limit: Callable[[], str | None] = lambda: None,
) -> AgentRun:
    """Wait for the end of the process. A handler reads its descriptor, and returns False at the end."""
    exited = None
    with selectors.DefaultSelector() as streams:
        for descriptor in handlers:
            streams.register(descriptor, selectors.EVENT_READ)
        while context.clock.left and not context.aborted():
            interrupt.check()
            for key, _ in streams.select(interrupt.POLL_S if streams.get_map() else 0.005):
                if not handlers[key.fd]():
                    streams.unregister(key.fd)
            if limit():
                break
            # The process is not reaped yet, so its group's id cannot be reused before `kill`.
            if status := os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                exited = exited or time.monotonic()
                if not streams.get_map() or time.monotonic() > exited + _DRAIN_S:
                    code = status.si_status + (0 if status.si_code == os.CLD_EXITED else 128)
                    return AgentRun("crashed" if code else "finished", code)
    context.cut_off()
    return AgentRun("limit-reached", detail=limit()) if limit() else AgentRun("timed-out")


def kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def blame_slow_model(run: AgentRun, waited_s: float, context: AgentContext) -> AgentRun:
    """A timeout is the provider's failure if the agent had waited long for its model at that moment."""
    if run.ending == "timed-out" and waited_s > min(_LONGEST_MODEL_WAIT_S, context.seconds / 2):
        return AgentRun("provider-failed", detail=f"no answer in {waited_s:.0f} s")
    return run
