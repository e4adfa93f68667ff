"""What the registry and the token issuers share."""

import base64
import hashlib
import json
import ssl
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class JsonHandler(BaseHTTPRequestHandler):
    timeout = 10
    disable_nagle_algorithm = True

    def answer(self, status: int, document: Mapping[str, object]) -> None:
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def serve(handler: type[JsonHandler]) -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("/etc/ssl/site/host.crt", "/etc/ssl/site/host.key")
    server = ThreadingHTTPServer(("", 8443), handler)
    # Each request's own thread shakes hands, so a silent client holds up no other.
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def fingerprint(key: Mapping[str, str]) -> str:
    """The start of an EC key's RFC 7638 thumbprint."""
    members = json.dumps({name: key[name] for name in ("crv", "kty", "x", "y")}, separators=(",", ":"))
    return hashlib.sha256(members.encode()).hexdigest()[:16]
