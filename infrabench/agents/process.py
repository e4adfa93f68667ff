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
# From SIGTERM to SIGKILL, for an agent whose time is up.
GRACE_S = 10


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    environment: Mapping[str, str]
    stdin: bytes = b""
    secrets: tuple[str, ...] = ()
    descriptors: tuple[int, ...] = ()
    # Returns the ids of the sandbox's processes. It is None for the SSH client that runs a script.
    members: Callable[[], set[int]] | None = None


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

    def stop_reading(self) -> None:
        """Further output is only saved. It must not change the transcript, or how the agent ended."""
        self._reader = None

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
        outputs = dict(zip(pipes, logs, strict=True))
        handlers = {pipe: partial(log.copy_from, pipe) for pipe, log in outputs.items()}
        ending = follow(process, handlers, context, limit=lambda: logs[0].limit)
        if launch.members and _is_out_of_time(ending, context):
            _terminate_sandbox(process.pid, launch.members, outputs, context)
        return ending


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
            if status := _exit_status(process):
                exited = exited or time.monotonic()
                if not streams.get_map() or time.monotonic() > exited + _DRAIN_S:
                    code = status.si_status + (0 if status.si_code == os.CLD_EXITED else 128)
                    return AgentRun("crashed" if code else "finished", code)
    context.cut_off()
    return AgentRun("limit-reached", detail=limit()) if limit() else AgentRun("timed-out")


def terminate(
    process: "subprocess.Popen[bytes]", ending: AgentRun, outputs: Mapping[int, Log], context: AgentContext
) -> None:
    """After `follow`: if the time is up, send SIGTERM to a process that has no sandbox, and wait for it."""
    if _is_out_of_time(ending, context):
        context.gateway.shut()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        _wait_for_grace_period(lambda: bool(_exit_status(process)), outputs, context)


def _terminate_sandbox(
    bubblewrap: int, members: Callable[[], set[int]], outputs: Mapping[int, Log], context: AgentContext
) -> None:
    context.gateway.shut()
    # bubblewrap kills the whole sandbox when the first program ends. That may be only a shell, whose child
    # still has to save its work. While bubblewrap is stopped, it does not notice.
    os.kill(bubblewrap, signal.SIGSTOP)
    for pid in members() - {bubblewrap}:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    _wait_for_grace_period(lambda: members() <= {bubblewrap}, outputs, context)


def _is_out_of_time(ending: AgentRun, context: AgentContext) -> bool:
    return ending.ending == "timed-out" and not context.aborted()


def _wait_for_grace_period(
    has_ended: Callable[[], bool], outputs: Mapping[int, Log], context: AgentContext
) -> None:
    deadline = time.monotonic() + GRACE_S
    with selectors.DefaultSelector() as streams:
        for descriptor, log in outputs.items():
            log.stop_reading()
            streams.register(descriptor, selectors.EVENT_READ)
        while time.monotonic() < deadline and not context.aborted():
            interrupt.check()
            is_last = has_ended()
            ready = streams.select(0 if is_last else interrupt.POLL_S)
            if is_last and not ready:
                return
            for key, _ in ready:
                if not outputs[key.fd].copy_from(key.fd):
                    streams.unregister(key.fd)


def _exit_status(process: "subprocess.Popen[bytes]") -> os.waitid_result | None:
    """The process is not reaped, so its group's id cannot be reused before `kill`."""
    return os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)


def kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def blame_slow_model(run: AgentRun, waited_s: float, context: AgentContext) -> AgentRun:
    """A timeout is the provider's failure if the agent had waited long for its model at that moment."""
    if run.ending == "timed-out" and waited_s > min(_LONGEST_MODEL_WAIT_S, context.seconds / 2):
        return AgentRun("provider-failed", detail=f"no answer in {waited_s:.0f} s")
    return run
