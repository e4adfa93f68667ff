"""Entries in the ledger service. It never touches the database's files."""

import json
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection
from typing import Any

from infrabench.workload.client import Store


class Client(Store):
    def write(self, node: str, key: str, value: str) -> None:
        self.write_many(node, {key: value})

    def write_many(self, node: str, rows: Mapping[str, str]) -> list[str]:
        self._request(node, "POST", "/entries", (201,), json.dumps(dict(rows)))
        return list(rows)

    def read(self, node: str, key: str) -> str | None:
        return self._request(node, "GET", f"/entries/{key}", (200, 404)).get(key)

    def read_all(self, node: str, keys: list[str]) -> dict[str, str]:
        """Every entry, whatever the keys."""
        return self._request(node, "GET", "/entries", (200,))

    def describe(self, node: str) -> dict[str, list[str]]:
        """SQLite's own verdict on the database, its journal mode and its schema."""
        return self._request(node, "GET", "/status", (200,))

    def _request(
        self, node: str, method: str, path: str, expected: tuple[int, ...], body: str | None = None
    ) -> dict[str, Any]:
        address = self.addresses[node]["management"]
        with closing(HTTPConnection(address, 8080, timeout=10 * self.slowness)) as connection:
            connection.request(method, path, body)
            response = connection.getresponse()
            content = response.read(32 << 20)
        if response.status not in expected:
            raise OSError(f"{method} answered {response.status}: {content[:100].decode(errors='replace')}")
        return dict(json.loads(content))
