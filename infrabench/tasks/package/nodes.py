"""Reads a package's nodes and their network from task.toml."""

import ipaddress
import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from infrabench.core.text import shorten
from infrabench.scenario.model import Node
from infrabench.tasks.package.model import CLOUDLAB_NETWORK
from infrabench.tasks.package.toml import Table

MOST_NODES = 32
_MEMORY_MB = 2048
_LEAST_MEMORY_MB = 64
_NETWORK = "10.10.0.0/24"
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
_HOST = re.compile(r"(?:[\w.-]+@)?((?=.*[a-z])[a-z0-9][\w.-]{0,252})")
# These cannot be node names.
_RESERVED_NAMES = ("localhost", "keys", "surveys")


@dataclass(frozen=True)
class Machines:
    # The entry node comes first.
    nodes: tuple[Node, ...]
    numbers: dict[str, int]
    aliases: dict[str, str]
    network: str | None


def read(environment: Table, kind: str) -> Machines:
    specs = environment.tables("nodes")
    if len(specs) > (most := 1 if kind == "docker" else MOST_NODES):
        remedy = 'set type = "vm-cluster"' if kind == "docker" else "list fewer"
        raise environment.error("nodes", f"{len(specs)} nodes, but the limit is {most}; {remedy}")
    if not specs and kind in ("vm-cluster", "cloudlab"):
        raise environment.error("type", "there are no nodes; add an [[environment.nodes]] table for each")
    default = sized(environment, Node("node0", _MEMORY_MB))
    nodes: list[Node] = []
    aliases: dict[str, str] = {}
    primaries = []
    for at, spec in enumerate(specs):
        name = spec.text("name", f"node{at}").lower()
        if not _NAME.fullmatch(name) or name in _RESERVED_NAMES or name.endswith(("-mgmt", "-bmc")):
            raise spec.error(
                "name", f"cannot use {shorten(name, 60)!r}; write a short host name, as node{at}"
            )
        if any(node.name == name for node in nodes):
            raise spec.error("name", f"an earlier node is called {name} too; give this one its own name")
        nodes.append(sized(spec, replace(default, name=name)))
        primaries += [name] * ("primary" in map(str.lower, spec.texts("roles")))
    for node, spec in zip(nodes, specs, strict=True):
        if (alias := _alias(spec)) and alias not in (node.name, f"{node.name}-mgmt"):
            if alias in (*aliases.values(), *(other.name for other in nodes), "localhost"):
                raise spec.error("host", f"{alias} stands for another node already; give this one its own")
            aliases[node.name] = alias
    nodes = nodes or [default]
    numbers = {node.name: at + 1 for at, node in enumerate(nodes)}
    nodes.sort(key=lambda node: node.name not in primaries[:1])
    return Machines(tuple(nodes), numbers, aliases, _network(environment, kind, len(nodes)))


def sized(table: Table, node: Node) -> Node:
    memory_mb = table.megabytes("memory", node.memory_mb)
    if memory_mb < _LEAST_MEMORY_MB:
        key = "memory" if table.get("memory") else "memory_mb"
        raise table.error(key, f'{memory_mb} MB is too little; write at least {_LEAST_MEMORY_MB}, or "2G"')
    cpus = math.ceil(table.number("cpus", node.cpus, most=256))
    # Never reduce the storage: Docker does not enforce it, so a task may need more than it declares.
    storage_mb = max(table.megabytes("storage", node.storage_mb), Node.storage_mb)
    return replace(node, memory_mb=memory_mb, cpus=cpus, storage_mb=storage_mb)


def _alias(spec: Table) -> str:
    if not (written := spec.text("host").lower()):
        return ""
    if not (match := _HOST.fullmatch(written)):
        raise spec.error(
            "host", f"{shorten(written, 60)!r} is not a name, so it cannot point to a node; write a host name"
        )
    return match[1]


def _network(environment: Table, kind: str, count: int) -> str | None:
    written = "" if isinstance(environment.get("network"), dict) else environment.text("network")
    if kind == "cloudlab":
        if written not in ("", CLOUDLAB_NETWORK):
            raise environment.error("network", f"cloudlab nodes are on {CLOUDLAB_NETWORK}; remove it")
        return None
    with suppress(ValueError):
        network = ipaddress.IPv4Network(written or _NETWORK, strict=False)
        first = network.network_address
        usable = not (first.is_loopback or first.is_multicast or first.is_reserved or first.is_unspecified)
        # Four more addresses: the network, the broadcast, the first host and the controller.
        if usable and network.num_addresses >= count + 4:
            return str(network)
    raise environment.error(
        "network", f"cannot use {shorten(written, 60)!r}; write an IPv4 range with room, such as {_NETWORK}"
    )
