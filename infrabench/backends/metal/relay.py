"""The agent's way to the real BMCs. It speaks IPMI, with this lab's password, to simulated ones.

Those run on the controller and pass on nothing but power commands, for the leased hosts alone. Their
datagrams cross an SSH connection that the controller opens, so no node needs a route to a BMC or to us.
"""

import os
import select
import socket
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import IO

from infrabench.backends.metal.facts import PROGRAMS
from infrabench.core.wait import wait_until
from infrabench.lab import identity
from infrabench.lab.bmc.simulator import Login, Simulators
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.openssh import Access
from infrabench.lab.power import Switch
from infrabench.lab.runner import python_loader, titled

_MAX_CLIENTS = 64
_MAX_LINE = 4096


class Relay:
    def __init__(
        self, lab: Lab, inventory: Inventory, switches: Mapping[str, Switch], login: Login | None
    ) -> None:
        self._inventory = inventory
        self._lab = lab
        listen = {name: ("127.0.0.1", _free_port()) for name in switches}
        self._targets = {inventory.hosts[name].bmc.encode(): address for name, address in listen.items()}
        self._simulators = Simulators(
            lab, switches, listen, {name: identity.system_id(name) for name in switches}, login
        )
        self.password = self._simulators.password
        self._ready = threading.Event()
        self._stopping = threading.Event()

    def start(self) -> None:
        self._simulators.start()
        threading.Thread(target=self._keep_connected, daemon=True).start()
        wait_until(self._ready.is_set, 60, f"{self._inventory.entry}: the BMC relay is not listening")

    def stop(self) -> None:
        self._stopping.set()
        self._simulators.stop()

    def _keep_connected(self) -> None:
        """The entry node may reboot, and the end of the agent's window closes every login."""
        source = titled(PROGRAMS / "relay.py", "bmc-relay", "carries IPMI to the BMCs, leave it running")
        argv = Access(self._inventory, self._lab.record.slowness).ssh(
            self._inventory.entry, python_loader(source)
        )
        while True:
            with (
                suppress(OSError),
                subprocess.Popen(
                    argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0
                ) as ssh,
            ):
                assert ssh.stdin and ssh.stdout
                try:
                    ssh.stdin.write(source + b" ".join(self._targets) + b"\n")
                    self._carry(ssh.stdout, ssh.stdin)
                finally:
                    ssh.kill()
            if self._stopping.wait(1):
                return

    def _carry(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        """The node is the agent's: whatever it sends can reach only one of our own simulators."""
        clients: dict[bytes, socket.socket] = {}
        pending = b""
        while not self._stopping.is_set() and len(pending) < _MAX_LINE:
            links = [link.fileno() for link in clients.values()]
            ready = select.select([incoming.fileno(), *links], [], [], 0.5)[0]
            for head, link in clients.items():
                if link.fileno() in ready:
                    with suppress(ConnectionRefusedError):
                        outgoing.write(head + b" " + link.recv(1024).hex().encode() + b"\n")
            if incoming.fileno() in ready:
                if not (block := os.read(incoming.fileno(), 65536)):
                    return
                *lines, pending = (pending + block).split(b"\n")
                for line in lines:
                    self._forward(line, clients)

    def _forward(self, line: bytes, clients: dict[bytes, socket.socket]) -> None:
        if line == b"ready":
            self._ready.set()
        head, _, data = line.rpartition(b" ")
        if not (target := self._targets.get(head.partition(b" ")[0])):
            return
        if head not in clients:
            if len(clients) >= _MAX_CLIENTS:
                clients.pop(next(iter(clients))).close()
            clients[head] = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            clients[head].connect(target)
        with suppress(ValueError, OSError):
            clients[head].send(bytes.fromhex(data.decode()))


def _free_port() -> int:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
