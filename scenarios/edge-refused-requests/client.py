"""Several customers at once, through the edges' shared address. Each keeps to its own limit."""

from contextlib import closing
from http.client import HTTPConnection

from infrabench.workload.client import Service


class Client(Service):
    def probe(self, node: str) -> None:
        for number in range(4):
            # Before the incident, the API has no page for its status.
            if (status := self.status(self.shared_address, f"shop{number}")) not in (200, 404):
                raise OSError(f"GET answered {status}")

    @property
    def shared_address(self) -> str:
        return self.addresses["edge1"]["management"].rpartition(".")[0] + ".100"

    def status(self, address: str, customer: str) -> int:
        with closing(HTTPConnection(address, timeout=2 * self.slowness)) as connection:
            connection.request("GET", "/status", headers={"Authorization": f"Bearer {customer}.secret"})
            return connection.getresponse().status
