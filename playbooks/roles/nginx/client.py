"""Documents stored in nginx with PUT, and fetched with GET."""

from contextlib import closing
from http.client import HTTPConnection

from infrabench.workload.client import Store


class Client(Store):
    def write(self, node: str, key: str, value: str) -> None:
        status, _ = self._request(node, "PUT", key, value)
        if status not in (201, 204):
            raise OSError(f"PUT answered {status}")

    def read(self, node: str, key: str) -> str | None:
        status, body = self._request(node, "GET", key)
        if status not in (200, 404):
            raise OSError(f"GET answered {status}")
        return body if status == 200 else None

    def _request(self, node: str, method: str, key: str, body: str | None = None) -> tuple[int, str]:
        address = self.addresses[node]["management"]
        with closing(HTTPConnection(address, timeout=3 * self.slowness)) as connection:
            connection.request(method, f"/{key}", body)
            response = connection.getresponse()
            return response.status, response.read(65536).decode(errors="replace")
