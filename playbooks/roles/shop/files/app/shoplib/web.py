"""Serving JSON over HTTP, and calling other services."""

import json
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from http.client import HTTPConnection, HTTPSConnection
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from prometheus_client import generate_latest

from shoplib.observe import ERROR, INFO, WARNING, NotFound, PeerError, calling, explain, log, serving
from shoplib.settings import NAME, RELEASE, SETTINGS

# Gets the path's last part, and the body.
Handler = Callable[[str, Any], object]

_ROUTES: dict[str, Handler] = {}
_CONTEXT = TraceContextTextMapPropagator()


def route(name: str) -> Callable[[Handler], Handler]:
    return lambda handler: _ROUTES.setdefault(name, handler)


def call(peer: str, method: str, path: str, body: object = None) -> Any:
    attempts = SETTINGS[peer].getint("attempts", 1)
    for attempt in range(1, attempts):
        try:
            return _call(peer, method, path, body)
        except PeerError:
            log(INFO, f"trying {peer} again, after attempt {attempt} of {attempts}")
    return _call(peer, method, path, body)


def _call(peer: str, method: str, path: str, body: object) -> Any:
    url, seconds = urlsplit(SETTINGS[peer]["url"]), SETTINGS[peer].getint("timeout_ms", 1500) / 1000
    link = HTTPConnection(url.netloc, timeout=max(seconds, 1))
    if url.scheme == "https":
        link = HTTPSConnection(url.netloc, timeout=max(seconds, 1), context=_trust())
    with calling(peer, f"{method} /{path.split('/')[1]}"), closing(link):
        headers: dict[str, str] = {}
        _CONTEXT.inject(headers)
        try:
            link.request(method, path, json.dumps(body).encode(), headers)
            link.sock.settimeout(seconds)
            response = link.getresponse()
        except OSError as error:
            raise PeerError(f"{url.netloc}: {explain(error)}") from error
        if response.status == 404:
            raise NotFound
        if response.status != 200:
            raise PeerError(f"it answered with status={response.status}")
        return json.load(response)


@cache
def _trust() -> ssl.SSLContext:
    return ssl.create_default_context(cafile="/etc/shop/ca.crt")


class _Request(BaseHTTPRequestHandler):
    timeout = 10
    wbufsize = -1
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path == "/metrics":
            self._answer(200, generate_latest())
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        collection, _, item = self.path[1:].partition("/")
        name, began = f"{self.command} /{collection}", time.monotonic()
        answer: object = None
        status, priority, problem = 200, INFO, ""
        try:
            with serving(name, _CONTEXT.extract({"traceparent": self.headers.get("traceparent", "")})):
                if name not in _ROUTES:
                    raise NotFound
                answer = _ROUTES[name](item, json.loads(body or "null"))
        except NotFound:
            status, priority = 404, WARNING
        except Exception as error:
            status, priority, problem = 502 if isinstance(error, PeerError) else 500, ERROR, explain(error)
        log(priority, f"{name} status={status} ms={(time.monotonic() - began) * 1000:.0f} {problem}")
        if self._caller_has_left():
            log(ERROR, f"{name}: the caller hung up before the answer")
        else:
            self._answer(status, json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _caller_has_left(self) -> bool:
        established = 1
        return bool(self.connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] != established)

    def _answer(self, status: int, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64
    tls: ssl.SSLContext | None = None

    def get_request(self) -> tuple[socket.socket, Any]:
        try:
            link, address = self.socket.accept()
        except OSError as error:
            log(ERROR, f"cannot accept a connection: {error}")
            time.sleep(0.5)
            raise
        if self.tls:
            link = self.tls.wrap_socket(link, server_side=True, do_handshake_on_connect=False)
        return link, address

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError):  # a probe of the port sends nothing
            super().finish_request(request, client_address)


def serve() -> None:
    own = SETTINGS["service"]
    log(INFO, f"starting {NAME} release {RELEASE} on port {own['listen']}")
    threading.stack_size(1 << 19)
    server = _Server(("", int(own["listen"])), _Request)
    if "certificate" in own:
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(own["certificate"], own["key"])
    threading.Thread(target=_Server(("", int(own["metrics"])), _Request).serve_forever, daemon=True).start()
    server.serve_forever()
