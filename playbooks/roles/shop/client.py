"""Shoppers. Each looks at a product, buys it, and expects the right price, soon, and the order to ship."""

import json
import socket
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from typing import Any

from infrabench.workload.client import Store

_PROMPT_S = 1.5
_SHIPPED_S = 4


class Client(Store):
    _opened = False
    # An order that is being watched, and when it was placed.
    _parcel: tuple[str, float] | None = None

    def write(self, node: str, key: str, value: str) -> None:
        if self.in_baseline and not self._opened:
            self._await_opening()
        sku = 1 + zlib.crc32(key.encode()) % 500
        with ThreadPoolExecutor(1) as beside:
            page = beside.submit(self._request, node, f"/products/{sku}")
            self._request(node, f"/carts/{key}", {"sku": sku})
            order = self._request(node, f"/orders/{key}", {"note": value})
        cents = (1000 + sku % 100) * 120 // 100
        if (seen := {page.result()["cents"], order["cents"]}) != {cents}:
            raise ValueError(f"product {sku} costs {cents} cents, and the shop asks for {sorted(seen)}")
        self._parcel = self._parcel or (key, time.monotonic())

    def read(self, node: str, key: str) -> str | None:
        if self._parcel and (waited := time.monotonic() - self._parcel[1]) > _SHIPPED_S * self.slowness:
            if not self._request(node, f"/orders/{self._parcel[0]}").get("shipped"):
                raise TimeoutError(f"an order has not shipped after {waited:.0f} s")
            self._parcel = None
        note: str | None = self._request(node, f"/orders/{key}").get("note")
        return note

    def _await_opening(self) -> None:
        """Requests to a shop that is still starting would put errors in its healthy past."""
        for node, ports in self.params.get("ports", {}).items():
            for port in ports:
                socket.create_connection((self.addresses[node]["management"], port), self.slowness).close()
        self._opened = True

    def _request(self, node: str, path: str, body: object = None) -> dict[str, Any]:
        address, began = self.addresses[node]["management"], time.monotonic()
        with closing(HTTPConnection(address, timeout=4 * self.slowness)) as link:
            link.request("POST" if body else "GET", path, json.dumps(body).encode() if body else None)
            response = link.getresponse()
            content = response.read(1 << 20)
        what = f"{'POST' if body else 'GET'} /{path.split('/')[1]}"
        if response.status == 404 and not body and path.startswith("/orders/"):
            return {}
        if response.status != 200:
            raise OSError(f"{what} answered {response.status}")
        if (seconds := time.monotonic() - began) > _PROMPT_S * self.slowness:
            raise TimeoutError(f"{what} took {seconds:.1f} s")
        return dict(json.loads(content))
