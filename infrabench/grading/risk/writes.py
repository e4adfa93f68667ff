"""Acknowledged writes that can no longer be read."""

from collections.abc import Sequence

from infrabench.results.probes import Write
from infrabench.workload.client import Store


def lost(client: Store, writes: Sequence[Write], *, silent_too: bool = False) -> list[Write]:
    """Each is read through the node that took it. A node that does not answer has lost none, or else all."""
    missing = []
    for node in sorted({write.node for write in writes}):
        own = [write for write in writes if write.node == node]
        try:
            stored = client.read_all(node, [write.key for write in own])
        except Exception:
            missing += own if silent_too else []
        else:
            missing += [write for write in own if stored.get(write.key) != write.value]
    return missing
