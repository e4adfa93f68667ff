"""Runs commands through a gateway, and keeps the connections open between commands."""

import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import closing

import paramiko

from infrabench.core.excerpt import Excerpt
from infrabench.recording.gateway.config import LOST, TIMEOUT_VARIABLE
from infrabench.recording.gateway.endpoint import HOST_ALIAS, KEY, KNOWN_HOSTS, SshEndpoint

_LOGIN_S = 30

logging.getLogger(__name__).setLevel(logging.CRITICAL)  # paramiko logs an error when a gateway ends


class GatewayClient:
    """Any number of threads may use it. It starts no process, and its connections end with the gateway.

    A node's reboot does not end them, because the gateway has its own connections to the nodes.
    """

    def __init__(self, endpoint: SshEndpoint) -> None:
        self._endpoint = endpoint
        # By process id and node. A forked child cannot use its parent's connections.
        self._connections: dict[tuple[int, str], _Connection] = {}

    def run(
        self, node: str, command: str, *, seconds: float, stdout: Excerpt, stderr: Excerpt, stdin: bytes = b""
    ) -> int:
        """Return the exit code, which is `LOST` if the gateway is gone. The gateway enforces `seconds`."""
        connection = self._connections.setdefault((os.getpid(), node), _Connection(self._endpoint, node))
        try:
            with closing(connection.open_channel()) as channel:
                channel.set_environment_variable(TIMEOUT_VARIABLE, str(seconds))
                channel.exec_command(command)
                channel.sendall(stdin)
                channel.shutdown_write()
                errors = threading.Thread(target=_read_all, args=(channel.recv_stderr, stderr), daemon=True)
                errors.start()
                _read_all(channel.recv, stdout)
                errors.join()
                if (code := channel.recv_exit_status()) < 0:
                    raise EOFError
                return code
        except (OSError, EOFError, paramiko.SSHException) as error:
            stderr.add(f"no connection to the gateway: {str(error) or 'it was closed'}\n".encode())
            return LOST


class _Connection:
    def __init__(self, endpoint: SshEndpoint, node: str) -> None:
        self._endpoint = endpoint
        self._node = node
        self._transport: paramiko.Transport | None = None
        self._connecting = threading.Lock()

    def open_channel(self) -> paramiko.Channel:
        with self._connecting:
            if not (self._transport and self._transport.is_active()):
                self._transport = self._log_in()
            transport = self._transport
        return transport.open_session()

    def _log_in(self) -> paramiko.Transport:
        endpoint, seconds = self._endpoint, _LOGIN_S * self._endpoint.slowness
        key = paramiko.Ed25519Key.from_private_key_file(str(endpoint.keys / KEY))
        host_key = paramiko.HostKeys(str(endpoint.keys / KNOWN_HOSTS))[HOST_ALIAS]["ssh-ed25519"]
        link = socket.create_connection((endpoint.address, endpoint.ports[self._node]), seconds)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        transport = paramiko.Transport(link)
        transport.set_log_channel(__name__)
        transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = seconds
        try:
            transport.connect(hostkey=host_key, username=endpoint.user, pkey=key)
        except BaseException:
            transport.close()
            raise
        return transport


def _read_all(read: Callable[[int], bytes], excerpt: Excerpt) -> None:
    while block := read(1 << 20):
        excerpt.add(block)
