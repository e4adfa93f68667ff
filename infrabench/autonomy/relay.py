"""Passes `request` and `suggest` from each node to the trial's process. This code runs in the supervisor."""

import select
import socket
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import paramiko

from infrabench.core.errors import DeadlineError, HostError
from infrabench.core.wait import parallel_map, wait_until
from infrabench.lab.backend import Machine
from infrabench.lab.inventory import Inventory
from infrabench.lab.node_channel import NodeChannel
from infrabench.lab.ssh import Shell
from infrabench.scenario.layout import REQUEST_PORT


class Relay:
    """It listens only while the agent works, so its port is in no recorded state of a node."""

    def __init__(self, inventory: Inventory, machines: Mapping[str, Machine], server: Path) -> None:
        self._server = server
        self._channels = {
            node: NodeChannel(Shell(inventory, node), retry_s=0.5, reachable=partial(_is_on, machines[node]))
            for node in inventory.hosts
        }

    def open(self, entry: Shell, seconds: float) -> None:
        for node, channel in self._channels.items():
            channel.keep_forwarding(REQUEST_PORT, partial(self._pass_on, node))
        try:
            wait_until(lambda: entry.output(f"ss -Hltn sport = :{REQUEST_PORT}").strip(), seconds, "no port")
        except DeadlineError:
            raise HostError(
                f"{entry.name}: sshd forwards no port for requests; set AllowTcpForwarding"
            ) from None

    def close(self) -> None:
        parallel_map(NodeChannel.close, self._channels.values())

    def _pass_on(self, node: str, client: paramiko.Channel) -> None:
        """The server learns the node from us, and sees the end of the stream when the client has gone."""
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(str(self._server))
            server.sendall(f"{node}\n".encode())
            ends: list[socket.socket | paramiko.Channel] = [client, server]
            while True:
                for source in select.select(ends, [], [])[0]:
                    if not (block := source.recv(1 << 16)):
                        return
                    (server if source is client else client).sendall(block)


def _is_on(machine: Machine) -> bool:
    return machine.state() == "on"
