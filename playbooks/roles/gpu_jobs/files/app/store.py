"""A small object store over /srv/store: GET, PUT and DELETE, with a bearer token."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import tokens

_ROOT = Path("/srv/store")


class Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self) -> None:
        self.serve(self.fetch)

    def do_PUT(self) -> None:
        self.serve(self.save)

    def do_DELETE(self) -> None:
        self.serve(lambda path, _: path.unlink(missing_ok=True))

    def fetch(self, path: Path, _: bytes) -> bytes:
        return (
            "\n".join(sorted(own.name for own in path.iterdir())).encode()
            if path.is_dir()
            else path.read_bytes()
        )

    def save(self, path: Path, body: bytes) -> None:
        partial = path.with_name(f".{path.name}.part")
        try:
            partial.write_bytes(body)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def serve(self, act: Callable[[Path, bytes], bytes | None]) -> None:
        body = self.rfile.read(min(int(self.headers.get("Content-Length", 0)), 1 << 24))
        code, content = 403, b""
        trouble = tokens.objection(self.headers.get("Authorization", "").removeprefix("Bearer "))
        if not trouble and not re.fullmatch(r"/\w+/(\w[\w.-]*)?", self.path):
            code, trouble = 400, "not an object's name"
        if not trouble:
            try:
                code, content = 200, act(_ROOT / self.path[1:], body) or b""
            except OSError as error:
                code, trouble = 404 if isinstance(error, FileNotFoundError) else 500, str(error.strerror)
        if trouble:
            sys.stdout.write(f"ERROR {self.command} {self.path!r} from {self.client_address[0]}: {trouble}\n")
        with suppress(OSError):
            self.send_response(code)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        pass


ThreadingHTTPServer(("", int(sys.argv[1])), Handler).serve_forever()
