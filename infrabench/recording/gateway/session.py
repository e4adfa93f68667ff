"""One command, terminal or SFTP session, relayed between the agent and a node."""

import asyncio
import math
import time
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from typing import Any, Literal

import asyncssh

from infrabench.core.credentials import StreamMasker
from infrabench.core.errors import NodeError
from infrabench.recording.gateway.config import LOST, TIMED_OUT, TIMEOUT_VARIABLE
from infrabench.recording.gateway.record import CommandLog, CommandRecord
from infrabench.recording.gateway.upstream import MARK_VARIABLE, Upstream

_STDERR = asyncssh.EXTENDED_DATA_STDERR
_MOST_AT_ONCE = 64
# A background job may keep a finished command's output open. Wait this long for its output to stop.
_QUIET_S, _QUIET_ROUNDS = 0.3, 6
SECRET = "it holds one of the agent's secrets, which must not reach a node"


class Window:
    """The state that all of a gateway's sessions share: the deadline, the log and the secrets."""

    def __init__(self, log: CommandLog, secrets: tuple[str, ...], slowness: float) -> None:
        self.log = log
        self.secrets = secrets
        self.slowness = slowness
        self.deadline = -math.inf
        self.sessions: set[Session] = set()
        self._tasks: set[asyncio.Future[Any]] = set()

    @property
    def is_open(self) -> bool:
        return time.monotonic() < self.deadline

    def refusal(self, text: str) -> str:
        if not self.is_open:
            return "the time is up"
        if self.log.is_full:
            return "the record of this trial is full"
        if len(self.sessions) > _MOST_AT_ONCE:
            return f"{_MOST_AT_ONCE} commands are running already"
        return SECRET if any(secret in text for secret in self.secrets) else ""

    def spawn(self, work: Awaitable[object]) -> None:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def shut(self) -> None:
        self.deadline = -math.inf
        for session in list(self.sessions):
            session.end(None, "still running when the agent's window ended")
        self.log.ensure_complete()


class Channel(asyncssh.SSHServerChannel[bytes]):
    session: "Session"

    def _process_eow_at_openssh_dot_com_request(self, packet: object) -> bool:
        """OpenSSH sends this when nobody reads its output any more, as in `ssh node journalctl -f | head`.

        asyncssh has no public hook for it, and finds this method by its name.
        """
        self.session.close_output()
        return True


class Session(asyncssh.SSHServerSession[bytes]):
    """The agent's side of a session."""

    def __init__(self, window: Window, upstream: Upstream) -> None:
        self._window = window
        self._upstream = upstream
        self._node: asyncssh.SSHClientChannel[bytes] | None = None
        self._masker = StreamMasker(window.secrets)
        self._ended = False
        # True once the outcome is known: the command has exited, or is being killed for its timeout.
        self._settled = False
        self._exit: tuple[int, str] | None = None
        self._paused = False
        self._received = 0

    def connection_made(self, chan: asyncssh.SSHServerChannel[bytes]) -> None:
        assert isinstance(chan, Channel)
        self._agent, chan.session = chan, self

    def pty_requested(self, term_type: str, term_size: object, term_modes: Mapping[int, int]) -> bool:
        return True

    def shell_requested(self) -> bool:
        return True

    def exec_requested(self, command: str) -> bool:
        return True

    def subsystem_requested(self, subsystem: str) -> bool:
        return subsystem == "sftp"

    def session_started(self) -> None:
        agent = self._agent
        command, terminal = agent.get_command(), agent.get_terminal_type() is not None
        kind: Literal["sftp", "terminal", "command"] = "terminal" if terminal and not command else "command"
        self._entry: CommandRecord = self._window.log.begin(
            self._upstream.node,
            "sftp" if agent.get_subsystem() else kind,
            command or "",
            agent.get_terminal_size()[:2] if terminal else None,
        )
        self._early_input: list[bytes | None] = []  # until the node's side is open; None means EOF
        self._window.sessions.add(self)
        if refusal := self._window.refusal(command or ""):
            self.end(LOST, f"refused: {refusal}")
        else:
            self._window.spawn(self._reach_node())

    async def _reach_node(self) -> None:
        agent = self._agent

        async def start(
            connection: asyncssh.SSHClientConnection,
        ) -> "asyncssh.SSHClientChannel[bytes] | None":
            if self._ended or not self._window.is_open:  # this may have changed while we connected
                self._upstream.release(connection)
                return None
            channel, _ = await connection.create_session(
                lambda: _NodeSide(self, self._upstream, connection),
                agent.get_command(),
                subsystem=agent.get_subsystem(),
                env={MARK_VARIABLE: self._entry.id},
                term_type=agent.get_terminal_type(),
                term_size=agent.get_terminal_size(),
                term_modes=agent.get_terminal_modes(),
                request_pty=agent.get_terminal_type() is not None,
                encoding=None,
            )
            return channel

        try:
            self._node = await self._upstream.use(start)
        except NodeError as error:
            self.end(LOST, str(error))
            return
        if self._node is None:
            self.end(LOST, "refused: the time is up")
        elif self._ended:
            self._signal("HUP")
        else:
            if self._paused:
                self._node.pause_reading()
            for block in self._early_input:
                self._send_to_node(block)
            self._early_input.clear()
            agent.resume_reading()
            with suppress(KeyError, ValueError, asyncssh.ProtocolError):
                seconds = float(agent.get_environment()[TIMEOUT_VARIABLE])
                if 0 < seconds < math.inf:
                    asyncio.get_running_loop().call_later(seconds, self._time_out, seconds)

    def data_received(self, data: bytes, datatype: int | None) -> None:
        if self._ended or not self._window.is_open:
            return
        if self._masker.sees(data):
            self._signal("KILL")
            self.end(LOST, f"input refused: {SECRET}")
            return
        self._entry.input(data)
        self._send_to_node(data)

    def eof_received(self) -> bool:
        self._send_to_node(None)
        return True

    def _send_to_node(self, block: bytes | None) -> None:
        if self._node is None:
            self._early_input.append(block)
            self._agent.pause_reading()
        elif block is None:
            self._node.write_eof()
        else:
            with suppress(BrokenPipeError):
                self._node.write(block)

    def terminal_size_changed(self, width: int, height: int, pixwidth: int, pixheight: int) -> None:
        if self._node and not self._ended:
            self._entry.resize(width, height)
            self._node.change_terminal_size(width, height, pixwidth, pixheight)

    def signal_received(self, signal: str) -> None:
        if self._window.is_open:
            self._signal(signal)

    def pause_writing(self) -> None:
        self._paused = True
        if self._node and not self._ended:
            self._node.pause_reading()

    def resume_writing(self) -> None:
        self._paused = False
        if self._node:
            self._node.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        """Send SIGHUP, for example if a timeout killed ssh. Plain sshd would leave the command running."""
        if self in self._window.sessions:
            self._signal("HUP")
            self.end(None, "the client hung up")
            if self._node and (self._agent.get_terminal_type() is not None or self._agent.get_subsystem()):
                self._node.close()

    def output(self, data: bytes, datatype: int | None) -> None:
        """After the session ends, output is read and dropped, so that background jobs keep running."""
        if not self._ended:
            self._received += len(data)
            self._entry.output(data, datatype == _STDERR)
            with suppress(BrokenPipeError):
                self._agent.write(data, datatype)

    def close_output(self) -> None:
        if self._node and not self._settled:
            self._node._send_request(b"eow@openssh.com")  # asyncssh has no public way to send it

    def hold_input(self, hold: bool) -> None:
        (self._agent.pause_reading if hold else self._agent.resume_reading)()

    def exited(self, code: int, remark: str) -> None:
        async def linger() -> None:
            rounds, seen = 0, -1
            while not self._ended and (self._paused or (seen != self._received and rounds < _QUIET_ROUNDS)):
                rounds, seen = rounds + (not self._paused), self._received
                await asyncio.sleep(_QUIET_S * self._window.slowness)
            self.end(code, remark, quietly=True)

        if not self._settled:
            self._settled, self._exit = True, (code, remark)
            self._window.spawn(linger())

    def closed(self) -> None:
        if self._exit:
            self.end(*self._exit, quietly=True)
        elif not self._settled:
            self.end(LOST, f"the connection to {self._upstream.node} was lost")

    def end(self, code: int | None, remark: str = "", quietly: bool = False) -> None:
        if self._ended:
            return
        self._ended = True
        self._window.sessions.discard(self)
        self._entry.end(code, remark)
        if self._node:
            self._node.write_eof()
            self._node.resume_reading()
        with suppress(OSError):
            if remark and not quietly:
                self._agent.write(f"gateway: {remark}\r\n".encode(), _STDERR)
            self._agent.exit(LOST if code is None else code)

    def _time_out(self, seconds: float) -> None:
        async def kill() -> None:
            await self._upstream.signal(self._entry.id, "KILL")
            self.end(TIMED_OUT, f"killed after {seconds:g} s")

        if not self._ended and not self._settled:
            self._settled = True
            self._window.spawn(kill())

    def _signal(self, name: str) -> None:
        if self._node and not self._settled:
            self._window.spawn(self._upstream.signal(self._entry.id, name))


class _NodeSide(asyncssh.SSHClientSession[bytes]):
    def __init__(self, agent: Session, upstream: Upstream, connection: asyncssh.SSHClientConnection) -> None:
        self._agent = agent
        self._upstream = upstream
        self._connection = connection

    def data_received(self, data: bytes, datatype: int | None) -> None:
        self._agent.output(data, datatype)

    def eof_received(self) -> bool:
        return True

    def exit_status_received(self, status: int) -> None:
        self._agent.exited(status, "")

    def exit_signal_received(self, signal: str, core_dumped: bool, msg: str, lang: str) -> None:
        self._agent.exited(LOST, f"ended by SIG{signal[:20]}")

    def pause_writing(self) -> None:
        self._agent.hold_input(True)

    def resume_writing(self) -> None:
        self._agent.hold_input(False)

    def connection_lost(self, exc: Exception | None) -> None:
        self._upstream.release(self._connection)
        self._agent.closed()
