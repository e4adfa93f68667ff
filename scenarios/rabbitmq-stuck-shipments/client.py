"""Monitoring's message, which must pass through the queue and the shipper."""

from urllib.request import ProxyHandler, build_opener

from infrabench.workload.client import Service


class Client(Service):
    def probe(self, node: str) -> None:
        url = f"http://{self.addresses[node]['management']}/ping"
        build_opener(ProxyHandler({})).open(url, timeout=4 * self.slowness).close()
