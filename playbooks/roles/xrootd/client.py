"""Objects uploaded to an origin and fetched through the cache, each time with a new token."""

import base64
import json
import re
import socket
import ssl
import struct
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPSConnection
from typing import Any

from infrabench.workload.client import Addresses, Store

_XROOTD, _FEDERATION = 1094, 8443
_HANDSHAKE = struct.pack("!5i", 0, 0, 0, 4, 2012)
_LOGIN = struct.pack("!2xHi8s4xi", 3007, 0, b"monitor", 0)
_QUERY_STATISTICS = struct.pack("!2xHH14xi1s", 3001, 1, 1, b"i")


class Client(Store):
    """`with`: `namespaces` and `secret`, as the role has them; and optionally `hub`."""

    def __init__(self, addresses: Addresses, params: Mapping[str, Any]) -> None:
        super().__init__(addresses, params)
        self.hub: str = params.get("hub", "node0")
        self.namespaces: Mapping[str, str] = params["namespaces"]
        # Each lab makes its own CA, which a client has no way to learn.
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._tls.check_hostname, self._tls.verify_mode = False, ssl.CERT_NONE

    def write(self, node: str, key: str, value: str) -> None:
        status, _ = self.send(node, "PUT", f"/{self.namespaces[node]}/{key}", self.token(node), value)
        if status not in (200, 201):
            raise OSError(f"the origin answered {status} to an upload")

    def read(self, node: str, key: str) -> str | None:
        status, body = self.send(self.hub, "GET", f"/{self.namespaces[node]}/{key}", self.token(node))
        if status not in (200, 404):
            raise OSError(f"the cache answered {status}")
        return body if status == 200 else None

    def describe(self, node: str) -> Any:
        return {
            origin: {"keys": self.keys(origin), "token": self.token(origin), "started": self.started(origin)}
            for origin in self.namespaces
        }

    def send(self, server: str, method: str, path: str, token: str, body: str = "") -> tuple[int, str]:
        return self._request(server, _XROOTD, method, path, f"Bearer {token}" if token else "", body)

    def token(self, origin: str) -> str:
        login = base64.b64encode(f"pipeline:{self.params['secret']}".encode()).decode()
        status, body = self._request(origin, _FEDERATION, "POST", "/token", f"Basic {login}")
        if status != 200:
            raise OSError(f"the token issuer answered {status}")
        return str(json.loads(body)["access_token"])

    def keys(self, origin: str) -> list[str]:
        """The keys that the registry publishes for the origin's namespace, each by its x coordinate."""
        path = f"/{self.namespaces[origin]}/.well-known/issuer.jwks"
        status, body = self._request(self.hub, _FEDERATION, "GET", path)
        return [key["x"] for key in json.loads(body)["keys"]] if status == 200 else []

    def started(self, origin: str) -> int:
        """When the server says that it started. Only the xroot protocol can ask."""
        address = self.addresses[origin]["management"], _XROOTD
        with socket.create_connection(address, 5 * self.slowness) as link, link.makefile("rb") as answers:
            for request in (_HANDSHAKE, _LOGIN, _QUERY_STATISTICS):
                link.sendall(request)
                (length,) = struct.unpack("!4xI", answers.read(8))
                answer = answers.read(min(length, 65536)).decode(errors="replace")
        if not (found := re.search(r'tos="(\d+)"', answer)):
            raise OSError(f"{origin} gave no statistics: {answer[:80]!r}")
        return int(found[1])

    def _request(
        self, node: str, port: int, method: str, path: str, authorization: str = "", body: str = ""
    ) -> tuple[int, str]:
        address = self.addresses[node]["management"]
        headers = {"Authorization": authorization} if authorization else {}
        with closing(HTTPSConnection(address, port, timeout=5 * self.slowness, context=self._tls)) as link:
            link.request(method, path, body or None, headers)
            response = link.getresponse()
            return response.status, response.read(65536).decode(errors="replace")
