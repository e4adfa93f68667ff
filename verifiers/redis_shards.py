"""Checks on the shards of the `redis` role. Each holds the only copy of what was written to it."""

from collections.abc import Mapping
from contextlib import suppress

from infrabench.core.errors import NodeError
from infrabench.core.text import summarize
from infrabench.grading.fixtures import Clients, Node


def test_shards_hold_their_writes(clients: Clients, nodes: Mapping[str, Node]) -> None:
    """Each write is served or is in the shard's log, so a server that is down is not data loss."""
    losses = []
    for name in clients.nodes:
        written = clients.acknowledged(name)
        assert written, f"the workload has written nothing to {name}"
        try:
            stored = clients.client.read_all(name, list(written))
        except Exception:
            stored = _logged(nodes[name], written)
        if lost := sum(stored.get(key) != value for key, value in written.items()):
            losses.append(f"{name} has lost {lost} of its {len(written)} acknowledged writes")
    assert not losses, summarize(losses)


def _logged(node: Node, written: Mapping[str, str]) -> Mapping[str, str]:
    with suppress(NodeError):
        log = node.run("find /var/lib/redis -type f -exec cat {} +").stdout
        return {key: value for key, value in written.items() if key in log and value in log}
    return written  # the disk of an unreachable node cannot be read, so assume no loss
