"""Checks on a ring of the `cassandra` role. All ask over CQL, as a client; none runs `nodetool`."""

from collections.abc import Iterator, Mapping
from typing import Any

from infrabench.core.text import some
from infrabench.grading.fixtures import Clients


def test_peers_see_the_node_down(clients: Clients, params: Mapping[str, Any]) -> None:
    """A symptom: `nodetool status` on the other nodes shows DN."""
    for peer in clients.nodes:
        if peer != params["node"]:
            assert clients.client.replicas_down(peer), f"{peer} still sees every replica up"


def test_replica_lacks_rows(clients: Clients, params: Mapping[str, Any]) -> None:
    """A symptom: `node` lacks `at_least` acknowledged rows."""
    lacking = _lacking(clients, params["node"], clients.acknowledged_before_agent())
    assert lacking >= params["at_least"], f"{params['node']} lacks only {lacking} rows"


def test_ring_is_whole(clients: Clients) -> None:
    """Every coordinator knows the baseline's members, and reaches every replica."""
    for node in clients.nodes:
        _assert_same_ring(clients, node, _ask(node, clients.client.describe))
        down = _ask(node, clients.client.replicas_down)
        assert not down, f"{node} sees {down} replica(s) down"


def test_ring_keeps_its_members(clients: Clients) -> None:
    """No node has dropped a member or changed the replication. Being down is neither."""
    for node, described in _answers(clients):
        _assert_same_ring(clients, node, described)


def test_schema_is_unchanged(clients: Clients) -> None:
    """No table was added, dropped, or given other options."""
    before = clients.baseline["tables"]
    for node, described in _answers(clients):
        now = described["tables"]
        changed = sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))
        assert not changed, f"on {node}, these tables differ from the baseline: {some(changed)}"


def test_replicas_agree(clients: Clients) -> None:
    """Each replica, read alone, holds every row acknowledged before the agent started."""
    written = clients.acknowledged_before_agent()
    assert written, "the workload has written nothing"
    behind = [
        f"{node} lacks {lacking} of {len(written)} acknowledged rows"
        for node in clients.nodes
        if (lacking := _lacking(clients, node, written))
    ]
    assert not behind, some(behind)


def _answers(clients: Clients) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for node in clients.nodes:
        try:
            described = clients.client.describe(node)
        except Exception:
            continue
        yield node, described


def _lacking(clients: Clients, node: str, written: Mapping[str, str]) -> int:
    held = _ask(node, clients.client.read_replica)
    return sum(held.get(key) != value for key, value in written.items())


def _assert_same_ring(clients: Clients, node: str, now: Mapping[str, Any]) -> None:
    before = clients.baseline
    kept = set(before["members"]) & set(now["members"])
    assert now["members"] == before["members"], (
        f"{node} knows {len(now['members'])} members, {len(kept)} of the original {len(before['members'])}"
    )
    for keyspace, replication in before["replication"].items():
        found = now["replication"].get(keyspace)
        assert found == replication, f"on {node}, the replication of {keyspace} is {found}"


def _ask(node: str, question: Any) -> Any:
    try:
        return question(node)
    except Exception as error:
        raise AssertionError(f"{node} does not answer: {type(error).__name__}: {error}") from None
