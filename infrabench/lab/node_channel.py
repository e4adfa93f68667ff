"""A program or a port forward on a node that is started again whenever its connection is lost."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

import paramiko

from infrabench.core import pace
from infrabench.core.errors import HostError
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import CONNECTION_ERRORS, Shell, closing_after

_KEEPALIVE_S = 5
_NO_ANSWER_S = 30

Handler = Callable[[paramiko.Channel], None]


class NodeChannel:
    """It reconnects after a reboot, and after `kill_sessions` has ended the node's logins.

    Give it a `Shell` that nothing else uses, and call `keep_running` or `keep_forwarding` once. It tries to
    connect every `retry_s` seconds, but only while `reachable` returns true.
    """

    def __init__(self, shell: Shell, *, retry_s: float, reachable: Callable[[], bool] = lambda: True) -> None:
        # Set when the first attempt is over, whether it connected or not.
        self.tried = threading.Event()
        self._shell = shell
        self._retry_s = retry_s
        self._reachable = reachable
        self._no_answer_s = _NO_ANSWER_S * pace.slowness()
        self._finishing = threading.Event()
        self._closed = False

    def keep_running(self, program: Callable[[], NodeScript | str], handle: Handler) -> None:
        """For each attempt, `program` returns a Python script or a command line.

        `handle` talks to the program's standard input and output. The attempt ends when `handle` returns or
        the connection fails.
        """

        def attempt() -> None:
            script = program()
            command, stdin = (script, b"") if isinstance(script, str) else script.invocation(self._shell)
            with closing(self._shell.start(command, stdin)) as channel:
                threading.Thread(target=self._keep_alive, args=[channel.get_transport()], daemon=True).start()
                if not self._closed:
                    handle(channel)

        self._start(attempt)

    def keep_forwarding(self, port: int, handle: Handler) -> None:
        """Listen on the node's loopback. `handle` gets each connection, in a new thread."""

        def serve(client: paramiko.Channel) -> None:
            with suppress(*CONNECTION_ERRORS), closing(client):
                handle(client)

        def accept(client: paramiko.Channel, *_addresses: object) -> None:
            threading.Thread(target=serve, args=[client], daemon=True).start()

        def attempt() -> None:
            transport = self._shell.transport()
            with closing_after(transport, self._no_answer_s):
                transport.request_port_forward("127.0.0.1", port, accept)
            if not self._closed:
                self._keep_alive(transport)

        self._start(attempt)

    def finish(self, seconds: float) -> None:
        """Allow one more attempt, which starts without a pause. Wait up to `seconds` for the end."""
        self._finishing.set()
        self._thread.join(seconds)

    def close(self) -> None:
        """Close the connection now, and make no further attempt."""
        self._closed = True
        self._finishing.set()
        self._shell.close()

    def _start(self, attempt: Callable[[], None]) -> None:
        self._thread = threading.Thread(target=self._repeat, args=[attempt], daemon=True)
        self._thread.start()

    def _repeat(self, attempt: Callable[[], None]) -> None:
        while not self._closed:
            is_last = self._finishing.is_set()
            with suppress(HostError, ValueError, *CONNECTION_ERRORS):  # ValueError: the node sent nonsense
                if self._reachable():
                    attempt()
            self._shell.close()
            self.tried.set()
            if is_last:
                return
            self._finishing.wait(self._retry_s)

    def _keep_alive(self, transport: paramiko.Transport) -> None:
        """Return when the connection has ended. A power cut closes nothing, so the node must be asked."""
        while transport.is_active():
            transport.join(_KEEPALIVE_S)
            with suppress(*CONNECTION_ERRORS), closing_after(transport, self._no_answer_s):
                transport.global_request("keepalive@openssh.com")
