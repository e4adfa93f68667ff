"""Asks the storefront what share of its visitors it has served."""

from urllib.request import ProxyHandler, build_opener

from infrabench.workload.client import Service


class Client(Service):
    def probe(self, node: str) -> None:
        url = f"http://{self.addresses[node]['management']}/health"
        with build_opener(ProxyHandler({})).open(url, timeout=3 * self.slowness) as answer:
            if (share := float(answer.read())) < 0.9:
                raise OSError(f"only {share:.0%} of the pages are served")
