"""A forwarded TCP connection, relayed with the same limits as a session."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import asyncssh

from infrabench.core.credentials import StreamMasker
from infrabench.core.errors import NodeError
from infrabench.recording.gateway.session import Window
from infrabench.recording.gateway.upstream import Upstream


class Forward(asyncssh.SSHTCPSession[bytes], asyncio.Protocol):
    """One end of a forwarded connection. Each end writes the data that it reads to the other end."""

    def __init__(self, window: Window, closed: Callable[[], None] = lambda: None) -> None:
        self._window = window
        self._closed = closed
        self._masker = StreamMasker(window.secrets)
        self._link: Any = None
        self._peer: Forward | None = None
        self._read_all = False

    @classmethod
    async def through(cls, upstream: Upstream, address: str, port: int, window: Window) -> "Forward":
        """The node makes the connection, so its routes and its firewall apply."""

        async def connect(connection: asyncssh.SSHClientConnection) -> Forward:
            far = cls(window, lambda: upstream.release(connection))
            await connection.create_connection(lambda: far, address, port)
            return far._other_end()

        try:
            return await upstream.use(connect)
        except NodeError as error:
            raise asyncssh.ChannelOpenError(asyncssh.OPEN_CONNECT_FAILED, str(error)) from None

    @classmethod
    async def to_socket(cls, link: socket.socket, window: Window) -> "Forward":
        _, far = await asyncio.get_running_loop().create_connection(lambda: cls(window), sock=link)
        return far._other_end()

    def _other_end(self) -> "Forward":
        self._peer = Forward(self._window)
        self._peer._peer = self
        return self._peer

    def connection_made(self, transport: Any) -> None:
        self._link = transport
        if self._peer is None:  # this is the far end; do not read it until the agent's end exists
            transport.pause_reading()
        elif self._peer._link is None:
            transport.close()
        else:
            asyncio.get_running_loop().call_soon(self._peer._link.resume_reading)

    def data_received(self, data: bytes, datatype: int | None = None) -> None:
        if not self._window.is_open or self._masker.sees(data):
            self._link.abort()
        elif self._peer and self._peer._link:
            with suppress(OSError):
                self._peer._link.write(data)

    def eof_received(self) -> bool:
        self._read_all = True
        if self._peer and self._peer._link:
            self._peer._link.write_eof()
            if self._peer._read_all:  # `ssh -W` waits for the server to close
                self._link.close()
        return True

    def pause_writing(self) -> None:
        if self._peer and self._peer._link:
            self._peer._link.pause_reading()

    def resume_writing(self) -> None:
        if self._peer and self._peer._link:
            self._peer._link.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self._link = None
        self._closed()
        if self._peer and self._peer._link:
            self._peer._link.close()
