"""A sandbox's network: a namespace with only a loopback, on which we listen for the hosts that it may reach.

Each allowed name resolves to a loopback address, so any program works unchanged. Hosts that have no fixed
name and port are reached through an HTTP proxy.
"""

import ctypes
import ipaddress
import os
import socket
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import ClassVar
from urllib.parse import SplitResult, urlsplit

from infrabench.agents.endpoints import Endpoint
from infrabench.core.errors import HostError
from infrabench.lab import host as controller
from infrabench.lab.egress import names, relay
from infrabench.lab.egress.proxy import Proxy
from infrabench.lab.egress.rules import Rules, is_public

PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
NOT_ALLOWED = "--allow-host lacks it"

_CLONE_NEWNET = 0x40000000
# The address of our DNS server and proxy. Each allowed name gets one of the addresses after it.
_SERVICE_ADDRESS = ipaddress.IPv4Address("127.0.53.1")
_LISTENING = "0A"


@dataclass(frozen=True)
class EgressRules(Rules):
    option: ClassVar[str] = "--allow-host"
    endpoints: Sequence[Endpoint] = ()
    # The controller's own proxy for each scheme, and under "no" the hosts that need none.
    proxies: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, endpoints: Sequence[Endpoint], variables: Mapping[str, str]) -> "EgressRules":
        """Proxy settings among the agent's variables override those of the controller."""
        given = {
            name.lower().removesuffix("_proxy"): value
            for name, value in sorted(variables.items())
            if name.lower() in PROXY_VARIABLES
        }
        return cls(endpoints=endpoints, proxies=urllib.request.getproxies() | given)

    def refusal(self, host: str, port: int) -> str:
        return "" if any(endpoint.covers(host, port) for endpoint in self.endpoints) else NOT_ALLOWED

    def may_dial(self, host: str, port: int, address: str) -> bool:
        return is_public(address) or any(e.covers(host, port) and not e.is_pattern for e in self.endpoints)

    def upstream(self, scheme: str, host: str) -> SplitResult | None:
        url = self.proxies.get(scheme) or self.proxies.get("all", "")
        url = url if "://" in url or not url else f"http://{url}"
        direct = urllib.request.proxy_bypass_environment(host, self.proxies)  # type: ignore[attr-defined]
        return urlsplit(url) if url and not direct and not Endpoint(host).is_loopback else None


@dataclass(frozen=True)
class Network:
    # The command prefix that runs a program in this network.
    prefix: list[str]
    # The content of files in /etc, by file name.
    files: dict[str, str]
    variables: dict[str, str]
    # A free port on the sandbox's own loopback, for a server of ours.
    listener: socket.socket


@contextmanager
def private(
    rules: EgressRules, gateway: Sequence[Endpoint], report: Callable[[str, str], None], pid: int = 0
) -> Iterator[Network]:
    """`report` is called with each host that the sandbox tries, and the reason if it was not reached.

    The namespace has no name and ends with its last process, so it needs no entry in the journal.
    With `pid`, it is the empty namespace of that process.
    """
    with ExitStack() as stack:
        outside = _open_namespace(stack)
        routes = dict.fromkeys(gateway) | {
            target: rules.upstream("http" if target.plain else "https", target.host)
            for endpoint in rules.endpoints
            for target in _with_ports(endpoint)
            if target not in gateway
        }
        relays = stack.enter_context(relay.Relays())

        def build() -> Network:
            libc = ctypes.CDLL(None, use_errno=True)
            if libc.setns(_open_namespace(stack, pid), 0) if pid else libc.unshare(_CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            inside = _open_namespace(stack)
            table = _listen(routes, relays, report)
            server = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
            server.bind((str(_SERVICE_ADDRESS), 53))
            relays.watch(server, partial(names.deny, server, lambda name: report(name, NOT_ALLOWED)))
            variables: dict[str, str] = {}
            if proxied := _proxied(rules):
                proxy = stack.enter_context(Proxy((str(_SERVICE_ADDRESS), 0), report, outside))
                proxy.apply(rules)
                variables = _proxy_variables(
                    proxy, [e for e in routes if not any(p.host == e.host for p in proxied)]
                )
            enter = [controller.which("nsenter") or "nsenter", f"--net=/proc/{os.getpid()}/fd/{inside}", "--"]
            files = {"hosts": table, "resolv.conf": f"nameserver {_SERVICE_ADDRESS}\n"}
            return Network(
                enter, files, variables, stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            )

        try:
            # Only this thread enters the namespace; its sockets stay there.
            with ThreadPoolExecutor(1) as thread:
                network = thread.submit(build).result()
        except OSError as error:
            raise HostError(f"cannot create the network of the agent's sandbox: {error}") from None
        relays.start()
        yield network


def _open_namespace(stack: ExitStack, pid: int = 0) -> int:
    descriptor = os.open(f"/proc/{pid or 'thread-self'}/ns/net", os.O_RDONLY)
    stack.callback(os.close, descriptor)
    return descriptor


def _with_ports(endpoint: Endpoint) -> list[Endpoint]:
    """If the endpoint allows every port, return the ports that are likely to be used."""
    if endpoint.is_pattern:
        return []
    ports = [endpoint.port] if endpoint.port else {80, 443, *(_local_ports() if endpoint.is_loopback else ())}
    return [replace(endpoint, port=port, plain=endpoint.plain or port == 80) for port in ports]


def _local_ports() -> Iterator[int]:
    for table in Path("/proc/thread-self/net").glob("tcp*"):
        rows = (line.split() for line in table.read_text().splitlines()[1:])
        yield from (int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING)


def _listen(
    routes: Mapping[Endpoint, SplitResult | None], relays: relay.Relays, report: Callable[[str, str], None]
) -> str:
    """Returns the text of /etc/hosts."""
    named = dict.fromkeys(e.host for e in routes if not (e.address or e.is_loopback))
    places = {"localhost": "127.0.0.1"} | {
        name: str(_SERVICE_ADDRESS + at) for at, name in enumerate(named, 1)
    }
    foreign = {e.address for e in routes if e.address and not e.is_loopback}
    added = [f"address add {address} dev lo{' nodad' * (address.version == 6)}" for address in foreign]
    controller.run(["ip", "-batch", "-"], stdin="\n".join(["link set lo up", *added, ""]))
    places["0.0.0.0"], places["::"] = "127.0.0.1", "::1"
    listeners = {(places.get(e.host, e.host), e.port or 0): e for e in routes}
    for (address, port), endpoint in listeners.items():
        target = relay.Target(endpoint.host, port, routes[endpoint])
        relays.listen(address, target, partial(report, str(endpoint)))
    lines = ["127.0.0.1 localhost workstation", *(f"{places[name]} {name}" for name in named)]
    return "\n".join([*lines, ""])


def _proxied(rules: EgressRules) -> list[Endpoint]:
    return [
        e
        for e in rules.endpoints
        if not e.is_loopback and (e.is_pattern or not e.port or (e.plain and rules.upstream("http", e.host)))
    ]


def _proxy_variables(proxy: Proxy, direct: Sequence[Endpoint]) -> dict[str, str]:
    url = "http://{}:{}".format(*proxy.address)
    hosts = dict.fromkeys(["localhost", "127.0.0.1", "::1", *(endpoint.host for endpoint in direct)])
    variables = {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(hosts)}
    return (
        variables | {name.upper(): value for name, value in variables.items()} | {"NODE_USE_ENV_PROXY": "1"}
    )
