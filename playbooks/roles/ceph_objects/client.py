"""Objects in a Ceph pool, through the object server."""

from contextlib import closing
from http.client import HTTPConnection

from infrabench.workload.client import Store

_PORT = 7480
# Ceph holds a request while its placement group peers, as it does after every change of the maps.
_PATIENCE_S = 20


class Client(Store):
    def write(self, node: str, key: str, value: str) -> None:
        with self._connect(node) as connection:
            if _request(connection, "PUT", key, value) is None:
                raise OSError("PUT answered 404")

    def read(self, node: str, key: str) -> str | None:
        return self.read_all(node, [key]).get(key)

    def read_all(self, node: str, keys: list[str]) -> dict[str, str]:
        with self._connect(node) as connection:
            return {key: value for key in keys if (value := _request(connection, "GET", key)) is not None}

    def _connect(self, node: str) -> closing[HTTPConnection]:
        address = self.addresses[node]["management"]
        return closing(HTTPConnection(address, _PORT, timeout=_PATIENCE_S * self.slowness))


def _request(connection: HTTPConnection, method: str, key: str, body: str | None = None) -> str | None:
    connection.request(method, f"/{key}", body)
    response = connection.getresponse()
    text = response.read(65536).decode(errors="replace")
    if response.status not in (200, 404):
        raise OSError(f"{method} answered {response.status}: {text}")
    return text if response.status == 200 else None
