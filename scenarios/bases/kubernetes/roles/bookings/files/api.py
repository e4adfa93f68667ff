"""The bookings API. It keeps each booking in Redis."""

import json
import os
import signal
import socket
import sys
from http.server import BaseHTTPRequestHandler
from io import BufferedReader
from socketserver import ThreadingTCPServer


def redis(*words: bytes) -> bytes | None:
    with socket.create_connection((os.environ["STORE"], 6379), timeout=1.5) as link:
        link.sendall(
            b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)
        )
        with link.makefile("rb") as stream:
            return reply(stream)


def reply(stream: BufferedReader) -> bytes | None:
    """A list of values becomes one of JSON."""
    first = stream.readline().strip()
    if first[:1] == b"*":
        values = (reply(stream) for _ in range(int(first[1:])))
        return json.dumps([value if value is None else value.decode("latin-1") for value in values]).encode()
    if first[:1] not in (b"+", b"$"):
        raise OSError(first.decode() or "the store hung up")
    return first if first[:1] == b"+" else None if first == b"$-1" else stream.read(int(first[1:]) + 2)[:-2]


class Handler(BaseHTTPRequestHandler):
    timeout = 5
    wbufsize = -1

    def do_GET(self) -> None:
        if self.path == "/healthz":
            self._answer(200, b"ok\n")
        elif self.path.startswith("/bookings?ids="):
            self._ask(
                b"MGET", *(f"/bookings/{one}".encode() for one in self.path.partition("=")[2].split(","))
            )
        else:
            self._ask(b"GET", self.path.encode())

    def do_PUT(self) -> None:
        self._ask(b"SET", self.path.encode(), self.rfile.read(int(self.headers.get("Content-Length", 0))))

    def _ask(self, *words: bytes) -> None:
        try:
            found = redis(*words)
        except OSError as error:
            sys.stdout.write(f"{self.command} {self.path}: the store failed: {error}\n")
            self._answer(503, f"the store failed: {error}\n".encode())
        else:
            self._answer(404 if found is None else 200, found or b"")

    def _answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
ThreadingTCPServer.allow_reuse_address = ThreadingTCPServer.daemon_threads = True
ThreadingTCPServer(("", 8080), Handler).serve_forever()
