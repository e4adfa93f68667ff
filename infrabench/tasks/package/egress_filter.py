"""Controls a lab's egress in each phase, with a proxy and a DNS server that refuses every name."""

import os
import socket
import threading
import time
from collections.abc import Mapping

from infrabench.core.files import append_line
from infrabench.core.text import shorten
from infrabench.lab.egress import names, settings
from infrabench.lab.egress.proxy import Proxy
from infrabench.lab.egress.rules import Rules
from infrabench.lab.inventory import Host
from infrabench.lab.lab import Lab
from infrabench.tasks.package.model import Package

_MOST_HOSTS = 1000
_UNKNOWN = "the lab has no such name"


class EgressFilter:
    def __init__(self, lab: Lab, package: Package, hosts: Mapping[str, Host], building: bool) -> None:
        self.address = settings.address(hosts)
        self._package = package
        self.variables = settings.for_lab(hosts)
        self._log = lab.folder / "egress.jsonl"
        self._phase = "environment"
        # True if this phase may use the proxy. Its programs then do no DNS lookups themselves.
        self.is_open = False
        # Host -> why it was refused in this phase.
        self._seen: dict[str, str] = {}
        self._proxy: Proxy | None = None
        if building or package.may_leave:
            # The parent process is outside the lab's network namespace.
            outside = os.open(f"/proc/{os.getppid()}/ns/net", os.O_RDONLY)
            self._proxy = Proxy((self.address, settings.PORT), self._log_request, outside)
        server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        server.bind((self.address, 53))
        threading.Thread(target=self._deny_names, args=(server,), daemon=True).start()

    def enter(self, phase: str) -> dict[str, str]:
        """Start "build" or a phase of the package. Return the environment variables for its programs."""
        self._phase, self._seen = phase, {}
        package, never = self._package, self._package.aliases.values()
        if phase == "build":
            rules, variables = Rules.for_a_build(never), self.variables
        else:
            rules = Rules(package.wants[phase], package.package_options.allow_egress, never)
            variables = self.variables if package.uses_proxy(phase) else {}
        self.is_open = bool(variables)
        if self._proxy:
            self._proxy.apply(rules)
        return variables

    def refused_hosts(self) -> list[str]:
        """Return the hosts that programs tried and failed to reach in this phase."""
        return [
            host
            for host, refusal in dict(self._seen).items()
            if refusal and not (self.is_open and refusal == _UNKNOWN)
        ]

    def _log_request(self, host: str, refusal: str) -> None:
        host = shorten(host, 260)
        if self._seen.get(host) != refusal and len(self._seen) < _MOST_HOSTS:
            self._seen[host] = refusal
            entry = {"time": time.time(), "phase": self._phase, "host": host, "refused": refusal or None}
            append_line(self._log, entry)

    def _deny_names(self, link: socket.socket) -> None:
        while True:
            names.deny(link, lambda name: self._log_request(name, _UNKNOWN))
