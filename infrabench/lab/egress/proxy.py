"""An HTTP proxy that listens in a lab, and connects from the controller's own network.

No packaged proxy can have its two sides in different namespaces, or change its rules between phases.
"""

import base64
import ctypes
import select
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from infrabench.lab.egress.rules import Rules

_MOST_AT_ONCE = 128
_IDLE_S = 300
_CONNECT_S = 20
_REPLACED_HEADERS = (
    "host",
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "content-length",
)


class _RefusedError(Exception):
    pass


def login_headers(upstream: SplitResult) -> list[str]:
    login = unquote(f"{upstream.username}:{upstream.password or ''}").encode()
    return [f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}"] if upstream.username else []


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    allow_reuse_address = True
    request_queue_size = _MOST_AT_ONCE

    def __init__(
        self, listen: tuple[str, int], report: Callable[[str, str], None], outside: int | None = None
    ):
        """`report` gets each host, and why it was refused or "". `outside` is an open network namespace."""
        super().__init__(listen, _Request)
        self.address: tuple[str, int] = self.socket.getsockname()
        self.rules = Rules()
        self.report = report
        self.outside = outside
        self.slots = threading.Semaphore(_MOST_AT_ONCE)
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def apply(self, rules: Rules) -> None:
        """Change the rules. That also ends the connections that were opened under the old rules."""
        self.rules = rules

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self.slots.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError):
                super().finish_request(request, client_address)
        finally:
            self.slots.release()

    def __exit__(self, *_: object) -> None:
        self.apply(Rules())
        self.shutdown()
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    """Each connection carries one request, so that the rules are checked for every request."""

    server: Proxy
    rbufsize = 0
    timeout = _IDLE_S

    def _serve(self) -> None:
        self._rules, tunnel = self.server.rules, self.command == "CONNECT"
        try:
            url = urlsplit(f"https://{self.path}" if tunnel else self.path)
            host, port = (url.hostname or "").rstrip("."), url.port or (443 if tunnel else 80)
            length = int(self.headers.get("Content-Length", 0))
            if not host or length < 0 or not (tunnel or url.scheme == "http"):
                raise ValueError(self.path)
        except ValueError:
            return self.send_error(HTTPStatus.BAD_REQUEST)
        if "Transfer-Encoding" in self.headers:
            return self.send_error(HTTPStatus.LENGTH_REQUIRED)
        try:
            remote, upstream = self._connect(url.scheme, host, port)
        except _RefusedError as refusal:
            self.server.report(f"{host}:{port}", str(refusal))
            return self.send_error(HTTPStatus.FORBIDDEN, explain=f"This host is out of reach: {refusal}")
        except (OSError, UnicodeError):
            self.server.report(f"{host}:{port}", "it could not be reached")
            return self.send_error(HTTPStatus.BAD_GATEWAY)
        self.server.report(f"{host}:{port}", "")
        with remote:
            if tunnel and not upstream:
                self.connection.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            else:
                remote.sendall(self._head(url, f"[{host}]" if ":" in host else host, port, upstream, length))
            return self._relay(remote, None if tunnel else length)

    do_CONNECT = do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _serve

    def _connect(self, scheme: str, host: str, port: int) -> tuple[socket.socket, SplitResult | None]:
        if refusal := self._rules.refusal(host, port):
            raise _RefusedError(refusal)
        # setns moves only this thread. The client's socket stays in the lab.
        if self.server.outside is not None and ctypes.CDLL(None).setns(self.server.outside, 0):
            raise OSError("cannot leave the lab's namespace")
        upstream, addresses = self._rules.upstream(scheme, host), []
        with suppress(*([socket.gaierror] if upstream else [])):  # that proxy may resolve more names
            addresses = [
                str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            ]
        if not all(self._rules.may_dial(host, port, address) for address in addresses):
            raise _RefusedError(f"its address is not public, and {self._rules.option} does not name it")
        if upstream:
            return socket.create_connection((upstream.hostname, upstream.port or 80), _CONNECT_S), upstream
        for address in addresses:  # only checked addresses: the name could resolve differently now
            with suppress(OSError):
                return socket.create_connection((address, port), _CONNECT_S), None
        raise ConnectionError(host)

    def _head(
        self, url: SplitResult, host: str, port: int, upstream: SplitResult | None, length: int
    ) -> bytes:
        authority = host if port == 80 and self.command != "CONNECT" else f"{host}:{port}"
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        lines = [f"Host: {authority}"]
        if self.command == "CONNECT":
            target = authority
        else:
            target = f"http://{authority}{target}" if upstream else target
            lines += [
                "Connection: close",
                *([f"Content-Length: {length}"] * ("Content-Length" in self.headers)),
            ]
            others = [(name, " ".join(value.splitlines())) for name, value in self.headers.items()]
            lines += [f"{name}: {value}" for name, value in others if name.lower() not in _REPLACED_HEADERS]
        lines += login_headers(upstream) if upstream else []
        return "\r\n".join([f"{self.command} {target} HTTP/1.1", *lines, "", ""]).encode("latin-1", "replace")

    def _relay(self, remote: socket.socket, allowance: int | None) -> None:
        """Input beyond the allowance is read and dropped: closing with unread data would cut our answer."""
        client, quiet = self.connection, 0
        remote.settimeout(_IDLE_S)
        reading = select.poll()
        for link in (client, remote):
            reading.register(link, select.POLLIN)
        while quiet < _IDLE_S:
            ready = [descriptor for descriptor, _ in reading.poll(1000)]
            if self.server.rules is not self._rules:
                return
            quiet = 0 if ready else quiet + 1
            if remote.fileno() in ready:
                if not (block := remote.recv(1 << 16)):
                    client.shutdown(socket.SHUT_WR)
                    client.settimeout(2)
                    client.recv(1 << 20)
                    return
                client.sendall(block)
            if client.fileno() in ready:
                if not (block := client.recv(1 << 16)):
                    reading.unregister(client)
                    remote.shutdown(socket.SHUT_WR)
                elif block := block[:allowance]:
                    allowance = None if allowance is None else allowance - len(block)
                    remote.sendall(block)

    def log_message(self, format: str, *args: Any) -> None:
        pass
