"""The settings API: PUT and GET /KEY, stored in etcd. SIGHUP reads the certificates again."""

import base64
import json
import signal
import ssl
import syslog
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

members = ["etcd1", "etcd2", "etcd3"]
contexts: list[ssl.SSLContext] = []


def load(*_: object) -> None:
    context = ssl.create_default_context(cafile="/etc/settings-api/ca.crt")
    context.load_cert_chain("/etc/settings-api/client.pem")
    contexts[:] = [context]


def ask(operation: str, **fields: bytes) -> Any:
    body = json.dumps({name: base64.b64encode(value).decode() for name, value in fields.items()}).encode()
    for member in list(members):
        try:
            url = f"https://{member}:2379/v3/kv/{operation}"
            return json.load(urllib.request.urlopen(url, body, timeout=0.9, context=contexts[0]))
        except OSError as error:
            syslog.syslog(f"{member}: {error}")
            members.sort(key=member.__eq__)
    raise ConnectionError("no member answers")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        found = ask("range", key=self.path.encode()).get("kvs")
        self.answer(200 if found else 404, base64.b64decode(found[0]["value"]) if found else b"")

    def do_PUT(self) -> None:
        ask("put", key=self.path.encode(), value=self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(201, b"")

    def answer(self, status: int, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


load()
signal.signal(signal.SIGHUP, load)
ThreadingHTTPServer(("", 80), Handler).serve_forever()
