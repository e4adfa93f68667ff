"""Guests of the bookings service, through its node port."""

import json
from contextlib import closing
from http.client import HTTPConnection

from infrabench.workload.client import Store

_NODE_PORT = 30080
# A booking has a note this long, so that its packets are as large as the network allows.
_NOTE = "." * 3000
_BATCH = 200


class Client(Store):
    def write(self, node: str, key: str, value: str) -> None:
        self._request(node, "PUT", f"/{key}", value + _NOTE)

    def read(self, node: str, key: str) -> str | None:
        text = self._request(node, "GET", f"/{key}")
        return text and text.removesuffix(_NOTE)

    def read_all(self, node: str, keys: list[str]) -> dict[str, str]:
        """In batches. Thousands of connections are slow, and reuse ports that lead to dead pods."""
        found: dict[str, str] = {}
        for batch in (keys[at : at + _BATCH] for at in range(0, len(keys), _BATCH)):
            texts = json.loads(self._request(node, "GET", f"?ids={','.join(batch)}") or "[]")
            found |= {key: text.removesuffix(_NOTE) for key, text in zip(batch, texts, strict=False) if text}
        return found

    def _request(self, node: str, method: str, rest: str, body: str | None = None) -> str | None:
        address = self.addresses[node]["management"]
        with closing(HTTPConnection(address, _NODE_PORT, timeout=2 * self.slowness)) as link:
            link.request(method, f"/bookings{rest}", body)
            response = link.getresponse()
            text = response.read(1 << 20).decode()
        # A dead pod's address may now belong to CoreDNS, whose 404 has a text.
        if response.status == 404 and method == "GET" and not text:
            return None
        if response.status != 200:
            raise OSError(f"{method} answered {response.status}: {text[:100]}")
        return text
