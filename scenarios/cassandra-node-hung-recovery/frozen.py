"""What a client sees of a node that is paused, or is about to be."""

import socket
import time
from collections.abc import Mapping
from typing import Any

from infrabench.grading.fixtures import Clients

# The native protocol's smallest request, which a server answers without touching its data.
_OPTIONS = bytes([4, 0, 0, 0, 5, 0, 0, 0, 0])


def test_node_accepts_and_never_answers(clients: Clients, params: Mapping[str, Any]) -> None:
    """A symptom. The kernel completes the handshake for a process that is alive."""
    address = clients.client.addresses[params["node"]]["management"]
    with socket.create_connection((address, 9042), timeout=3 * clients.client.slowness) as connection:
        connection.sendall(_OPTIONS)
        try:
            connection.recv(1)
        except TimeoutError:
            return
    raise AssertionError(f"{params['node']} still answers")


def test_node_keeps_serving(clients: Clients, params: Mapping[str, Any]) -> None:
    """For `seconds` on end. One look could fall between two pauses."""
    began = time.monotonic()
    while (served := time.monotonic() - began) < params["seconds"] * clients.client.slowness:
        (probe,) = clients.next_probes([params["node"]])
        assert probe.ok, f"after {served:.0f} s, a request through {probe.node} failed: {probe.error}"
