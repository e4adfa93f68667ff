"""Where a proxy may connect."""

import functools
import ipaddress
import re
import urllib.request
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar
from urllib.parse import SplitResult, urlsplit

from infrabench.lab import debian

ANY_HOST = "*"


@dataclass(frozen=True)
class Rules:
    """A host must be allowed by both the task and the user. The default allows nothing."""

    # The option by which the user names hosts.
    option: ClassVar[str] = "--allow-egress"
    task: Collection[str] = ()
    user: Collection[str] = ()
    # These hosts are always refused: they are the machines of the task's author.
    never: Collection[str] = ()
    # Whether private addresses are allowed. A build needs them for the user's local mirrors.
    private: bool = False

    @classmethod
    def for_a_build(cls, never: Collection[str]) -> "Rules":
        mirrors = [urlsplit(line.split()[1]) for line in debian.sources().splitlines()]
        return cls([ANY_HOST], [ANY_HOST, *(url.netloc.rpartition("@")[2] for url in mirrors)], never, True)

    def refusal(self, host: str, port: int) -> str:
        if host in self.never or not any(_fits(pattern, host, port) for pattern in self.task):
            return "the task does not allow it now"
        return "" if any(_fits(pattern, host, port) for pattern in self.user) else "--allow-egress lacks it"

    def may_dial(self, host: str, port: int, address: str) -> bool:
        """A wildcard must not give an agent the controller, its metadata service or its private network."""
        ip = _plain(address)
        local = ip.is_loopback or ip.is_link_local or ip.is_unspecified or ip.is_multicast
        named = [pattern for pattern in self.user if "*" not in pattern]
        return ((ip.is_global or self.private) and not local) or any(
            _fits(pattern, name, port) for pattern in named for name in (host, str(ip))
        )

    def upstream(self, scheme: str, host: str) -> SplitResult | None:
        return upstream_for(scheme, host)


def is_public(address: str) -> bool:
    return _plain(address).is_global and not _plain(address).is_multicast


def _plain(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    ip = ipaddress.ip_address(address.partition("%")[0])
    return getattr(ip, "ipv4_mapped", None) or ip


def upstream_for(scheme: str, host: str) -> SplitResult | None:
    """The controller's own proxy, if it needs one for this host."""
    if host and urllib.request.proxy_bypass(host):
        return None
    url = urllib.request.getproxies().get(scheme) or _apts_proxy()
    return urlsplit(url if "://" in url else f"http://{url}") if url else None


@functools.cache
def _apts_proxy() -> str:
    found = re.search(r'(?im)^Acquire::http::Proxy "(http://[^"]+)"', debian.proxy_settings())
    return found[1] if found else ""


def _fits(pattern: str, host: str, port: int) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(pattern, strict=False)
    name, _, pattern_port = pattern.partition(":")
    fits = name in (ANY_HOST, host) or (name.startswith("*.") and host.endswith(name[1:]))
    return fits and pattern_port in ("", str(port))
