"""TCP relays that listen in one network namespace, and connect from the one in which they are started."""

import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import SplitResult

from infrabench.lab.egress.proxy import login_headers

_MOST_AT_ONCE = 128
_CONNECT_S = 20
_LONGEST_HEAD = 1 << 16


@dataclass(frozen=True)
class Target:
    host: str
    port: int
    # The HTTP proxy to tunnel through.
    upstream: SplitResult | None = field(repr=False)

    def dial(self) -> socket.socket:
        if not self.upstream:
            return socket.create_connection((self.host, self.port), _CONNECT_S)
        link = socket.create_connection((self.upstream.hostname, self.upstream.port or 80), _CONNECT_S)
        try:
            self._tunnel(link, self.upstream)
        except OSError:
            link.close()
            raise
        return link

    def _tunnel(self, link: socket.socket, upstream: SplitResult) -> None:
        authority = f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
        lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}", *login_headers(upstream), "", ""]
        link.sendall("\r\n".join(lines).encode())
        head = b""
        # Read one byte at a time, because the bytes after the head come from the target host.
        while not head.endswith(b"\r\n\r\n") and len(head) < _LONGEST_HEAD and (byte := link.recv(1)):
            head += byte
        if head.split()[1:2] != [b"200"]:
            said = head.partition(b"\r")[0][:80].decode(errors="replace")
            raise ConnectionError(f"the controller's proxy answered {said!r}")


class Relays:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._listeners: list[socket.socket] = []
        self._links: set[socket.socket] = set()
        self._slots = threading.Semaphore(_MOST_AT_ONCE)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def listen(self, address: str, target: Target, report: Callable[[str], None]) -> None:
        """Listen on the target's port. `report` is called for each connection, with why it failed or ""."""
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, target.port), family=family, backlog=_MOST_AT_ONCE)
        self._listeners.append(listener)
        self.watch(listener, partial(self._accept, listener, target, report))

    def watch(self, link: socket.socket, on_input: Callable[[], None]) -> None:
        link.setblocking(False)
        self._selector.register(link, selectors.EVENT_READ, on_input)

    def start(self) -> None:
        self._thread.start()

    def __enter__(self) -> "Relays":
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._thread.is_alive():
            self._thread.join()
        self._selector.close()
        for listener in self._listeners:
            listener.close()
        for link in self._links.copy():
            _shut(link, socket.SHUT_RDWR)

    def _serve(self) -> None:
        while not self._ended.is_set():
            for key, _ in self._selector.select(0.05):
                key.data()

    def _accept(self, listener: socket.socket, target: Target, report: Callable[[str], None]) -> None:
        with suppress(OSError):
            client = listener.accept()[0]
            if self._slots.acquire(blocking=False):
                threading.Thread(target=self._connect, args=(client, target, report), daemon=True).start()
            else:
                client.close()

    def _connect(self, client: socket.socket, target: Target, report: Callable[[str], None]) -> None:
        try:
            with client, target.dial() as remote:
                report("")
                self._join(client, remote)
        except (OSError, ValueError) as error:
            report(f"it could not be reached: {error}")
        finally:
            self._slots.release()

    def _join(self, client: socket.socket, remote: socket.socket) -> None:
        """Copy each direction in its own thread, so that one side's full buffer does not stop the other."""
        for link in (client, remote):
            link.settimeout(None)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._links |= {client, remote}
        if not self._ended.is_set():
            back = threading.Thread(target=_copy, args=(remote, client), daemon=True)
            back.start()
            _copy(client, remote)
            back.join()
        self._links -= {client, remote}


def _copy(source: socket.socket, sink: socket.socket) -> None:
    try:
        while block := source.recv(1 << 18):
            sink.sendall(block)
        _shut(sink, socket.SHUT_WR)
    except OSError:
        _shut(source, socket.SHUT_RDWR)
        _shut(sink, socket.SHUT_RDWR)


def _shut(link: socket.socket, how: int) -> None:
    with suppress(OSError):
        link.shutdown(how)
