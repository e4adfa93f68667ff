"""Lets a sealed lab's nodes download through the proxy, while ordinary Ansible configures them."""

import functools
import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from infrabench.core.errors import HostError, NodeError
from infrabench.core.text import summarize
from infrabench.core.wait import parallel_map
from infrabench.lab import debian
from infrabench.lab.egress import settings
from infrabench.lab.egress.rules import Rules
from infrabench.lab.inventory import Host
from infrabench.lab.node_script import NodeScript
from infrabench.lab.runner import Runner

PROGRAM = Path(__file__).parents[1] / "on_node/proxy_settings.py"
_NODE_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"


@functools.cache
def outside_network() -> int:
    """The network of the command that started this supervisor. Call it first while that command runs."""
    return os.open(f"/proc/{os.getppid()}/ns/net", os.O_RDONLY)


@contextmanager
def allowed(hosts: Mapping[str, Host], nodes: Collection[Runner], seconds: float) -> Iterator[None]:
    """After this block the proxy is gone, and so are its settings on the nodes."""
    from infrabench.lab.egress.proxy import Proxy  # slow to import

    request = {
        "environment": settings.for_lab(hosts) | settings.trusting(_NODE_AUTHORITIES),
        "gateway": settings.address(hosts),
        "authorities": settings.authorities().decode(errors="replace"),
        "sources": debian.sources(),
    }
    refusals: dict[str, str] = {}

    def on_nodes(action: str) -> None:
        script = NodeScript.python(PROGRAM, json.dumps(request | {"action": action}).encode())
        parallel_map(lambda node: script.run(node, seconds=seconds), nodes)

    with Proxy((settings.address(hosts), settings.PORT), refusals.__setitem__, outside_network()) as proxy:
        proxy.apply(Rules.for_a_build(()))
        try:
            on_nodes("add")
            yield
        except HostError as error:
            with suppress(NodeError):
                on_nodes("remove")
            if refused := [f"{host}, because {why}" for host, why in refusals.items() if why]:
                raise HostError(f"{error}\nThe proxy did not connect to {summarize(refused)}") from None
            raise
        on_nodes("remove")
