"""The HTTP server for an agent's own Prometheus client. The task's telemetry proxy answers each request."""

import json
import re
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote

from infrabench.agents.agent import AgentContext
from infrabench.agents.endpoints import Endpoint
from infrabench.core.errors import HostError
from infrabench.recording.gateway import handle

VARIABLE = "PROMETHEUS_URL"

_LONGEST_REQUEST = 16_384
_MOST_CONNECTIONS, _MOST_QUERIES = 64, 4


def new_token() -> str:
    return secrets.token_hex(16)


@contextmanager
def serving(context: AgentContext, listener: socket.socket, token: str = "") -> Iterator[dict[str, str]]:
    """Yields the agent's environment variables. There are none if the task has no telemetry.

    A token is the first part of the path, because every client takes a URL, and not every client a header.
    """
    if "telemetry" not in context.endpoint.commands:
        yield {}
        return
    address, port = listener.getsockname()[:2]
    server = _Server(context, listener, token)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        host = context.endpoint.address if address in ("0.0.0.0", "::") else address
        # Without the last slash, a client that uses `urljoin` would drop the token.
        yield {VARIABLE: f"http://{Endpoint(host, port)}/{token and token + '/'}"}
    finally:
        server.shutdown()


@contextmanager
def serving_with_token(context: AgentContext, address: str, token: str) -> Iterator[dict[str, str]]:
    """For an agent without a sandbox. Other users can reach this port too."""
    with handle.listen(address) as listener, serving(context, listener, token) as variables:
        yield variables


class _Server(ThreadingHTTPServer):
    def __init__(self, context: AgentContext, listener: socket.socket, token: str) -> None:
        super().__init__(("", 0), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.context = context
        self.token = token
        self.queries = threading.Semaphore(_MOST_QUERIES)
        self._connections = threading.Semaphore(_MOST_CONNECTIONS)

    def verify_request(self, *_: object) -> bool:
        return self._connections.acquire(blocking=False)

    def finish_request(self, request: socket.socket, client_address: tuple[str, int]) -> None:  # type: ignore[override]
        try:
            super().finish_request(request, client_address)
        except OSError:  # the client has gone
            pass
        finally:
            self._connections.release()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        status, text = self._answer()
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()

    def _answer(self) -> tuple[int, str]:
        path, _, query = self.path.partition("?")
        path, length = re.sub("/+", "/", path), self.headers.get("Content-Length", "0")[:10]
        if not length.isdecimal() or int(length) + len(self.path) > _LONGEST_REQUEST:
            return _error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request may have {_LONGEST_REQUEST} bytes")
        form = self.rfile.read(int(length)).decode(errors="replace")
        if self.server.token:
            given, _, path = path[1:].partition("/")
            if not secrets.compare_digest(given.encode(), self.server.token.encode()):
                return _error(HTTPStatus.UNAUTHORIZED, "the token is missing or wrong; use this trial's URL")
        with self.server.queries:
            try:
                path = "/" + unquote(path).lstrip("/")
                return self.server.context.ask_prometheus(self.command, path, parse_qs(f"{form}&{query}"))
            except HostError:
                return _error(HTTPStatus.SERVICE_UNAVAILABLE, "it takes no requests now")

    def log_message(self, format: str, *args: object) -> None:
        pass


def _error(status: HTTPStatus, message: str) -> tuple[int, str]:
    return status, json.dumps({"status": "error", "errorType": status.name.lower(), "error": message})
