"""A gateway, seen from the command that starts it."""

import pickle
import select
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from infrabench.core import interrupt
from infrabench.core.errors import HostError, InputError
from infrabench.core.text import last_lines
from infrabench.core.wait import wait_until
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.recording.gateway.config import GatewayConfig
from infrabench.recording.gateway.endpoint import SshEndpoint

MODULE = "infrabench.recording.gateway.server"
LOOPBACK = "127.0.0.1"


class Gateway:
    def __init__(self, process: "subprocess.Popen[bytes]", endpoint: SshEndpoint, log: Path) -> None:
        self.endpoint = endpoint
        self._process = process
        self._log = log

    def open(self, seconds: float) -> None:
        """Let the agent in, for that long."""
        self._ask(f"open {seconds}")

    def shut(self) -> None:
        """Take no more commands or input, and complete the record. What is running runs on."""
        self._ask("shut")

    def _ask(self, request: str) -> None:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        with suppress(BrokenPipeError):
            requests.write(request.encode() + b"\n")
        wait_until(
            lambda: select.select([answers], [], [], interrupt.POLL_S)[0],
            60 * self.endpoint.slowness,
            "the gateway does not answer",
            every=0,
        )
        if answers.readline() != b"done\n":
            raise HostError(f"the gateway has died: {last_lines(self._log.read_text(errors='replace'))}")


def listen(address: str) -> socket.socket:
    try:
        return socket.create_server(
            (address, 0), family=socket.AF_INET6 if ":" in address else socket.AF_INET
        )
    except (OSError, UnicodeError, TypeError) as error:
        raise InputError(
            f"--gateway: cannot listen on {address[:80]!r}: {error}; give an address of this machine"
        ) from None


@contextmanager
def started(
    lab: Lab, user: str, secrets: Sequence[str] = (), address: str = LOOPBACK, commands: tuple[str, ...] = ()
) -> Iterator[Gateway]:
    """A process of its own, in the lab's namespace: a flood of output must not delay the workload's probes.

    It does not wait for that process, which gets ready while the incident is staged.
    """
    inventory, slowness, log = Inventory.read(lab.folder), lab.record.slowness, lab.folder / "gateway.log"
    keys = Path(tempfile.mkdtemp(prefix="gateway-", dir=lab.private))
    with ExitStack() as ours:
        # A port for each node, so that `ssh root@node1` and Ansible's own choice of user both work.
        listeners = {node: ours.enter_context(listen(address)) for node in inventory.hosts}
        ports = {node: listener.getsockname()[1] for node, listener in listeners.items()}
        descriptors = {node: listener.fileno() for node, listener in listeners.items()}
        process = subprocess.Popen(
            [*inventory.prefix, sys.executable, "-P", "-m", MODULE],
            env=lab.environment(),
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=ours.enter_context(log.open("ab")),
            pass_fds=list(descriptors.values()),
            bufsize=0,
            start_new_session=True,
        )
    with process:
        try:
            assert process.stdin
            orders = GatewayConfig(inventory, user, slowness, descriptors, keys, lab.folder, tuple(secrets))
            process.stdin.write(pickle.dumps(orders).hex().encode() + b"\n")
            reached_at = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(address, address)
            endpoint = SshEndpoint(reached_at, ports, user, keys, slowness, commands)
            endpoint.config.write_text(endpoint.config_text(keys))
            yield Gateway(process, endpoint, log)
        finally:
            process.kill()
