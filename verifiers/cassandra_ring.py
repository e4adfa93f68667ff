"""Checks on a ring of the `cassandra` role. They use CQL like a client, and never run `nodetool`."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import yaml

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Clients, Node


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
    """No node has dropped a member or changed the replication. A node that is down does not fail this."""
    for node, described in _answers(clients):
        _assert_same_ring(clients, node, described)


def test_schema_is_unchanged(clients: Clients) -> None:
    """No table was added, dropped, or given other options."""
    before = clients.baseline["tables"]
    for node, described in _answers(clients):
        now = described["tables"]
        changed = sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))
        assert not changed, f"on {node}, these tables differ from the baseline: {summarize(changed)}"


def test_replicas_agree(clients: Clients, params: Mapping[str, Any]) -> None:
    """Each replica, read alone, holds every row acknowledged before the agent started.

    The replicas are the workload's nodes or, given `except`, all the lab's other nodes.
    """
    written = clients.acknowledged_before_agent()
    assert written, "the workload has written nothing"
    behind = [
        f"{node} lacks {lacking} of {len(written)} acknowledged rows"
        for node in (_others(clients, params["except"]) if "except" in params else clients.nodes)
        if (lacking := _lacking(clients, node, written))
    ]
    assert not behind, summarize(behind)


def test_no_row_is_lost(clients: Clients) -> None:
    """Every acknowledged row is intact on at least one replica, even if a read at QUORUM would miss it."""
    missing = clients.acknowledged()
    total = len(missing)
    assert total, "the workload has written nothing"
    for node in clients.client.addresses:
        with suppress(Exception):
            held = clients.client.read_replica(node)
            missing = {key: value for key, value in missing.items() if held.get(key) != value}
        if not missing:
            break
    assert not missing, f"{len(missing)} of {total} acknowledged rows are intact on no replica that answers"


def test_node_has_left(clients: Clients, params: Mapping[str, Any]) -> None:
    """The ring has every node except `node`. Each one keeps its host ID, and sees the others as up."""
    survivors = _others(clients, params["node"])
    ours = sorted(_ask(node, clients.client.host_id) for node in survivors)
    assert set(ours) <= set(clients.baseline["members"]), "a node has joined anew, with another host ID"
    for node in survivors:
        members = _ask(node, clients.client.describe)["members"]
        assert members == ours, f"{node} knows {len(members)} members, not just {', '.join(survivors)}"
        down = _ask(node, clients.client.replicas_down)
        assert not down, f"{node} sees {down} replica(s) down"


def test_replication_fits(clients: Clients, params: Mapping[str, Any]) -> None:
    """Without `node`, each keyspace has as many replicas as before, or one on each node if that is fewer."""
    survivors = _others(clients, params["node"])
    for node in survivors:
        now = _ask(node, clients.client.describe)["replication"]
        for keyspace, before in clients.baseline["replication"].items():
            wanted = {
                key: value if key == "class" else str(min(int(value), len(survivors)))
                for key, value in before.items()
            }
            assert now.get(keyspace) == wanted, (
                f"in a ring of {len(survivors)}, the replication of {keyspace} is {now.get(keyspace)}"
            )


def test_table_reads_at_all(clients: Clients, params: Mapping[str, Any]) -> None:
    """Through each coordinator, a read of `table` at consistency ALL gives `rows` rows."""
    for node in clients.nodes:
        found = len(_ask(node, partial(clients.client.read_everywhere, table=params["table"])))
        assert found == params["rows"], f"through {node}, {params['table']} has {found} rows"


def test_table_is_unavailable_at_all(clients: Clients, params: Mapping[str, Any]) -> None:
    """A symptom: every coordinator knows that a replica of `table` is down."""
    for node in clients.nodes:
        try:
            clients.client.read_everywhere(node, params["table"])
        except Exception as error:
            assert type(error).__name__ == "Unavailable", f"{node}: {type(error).__name__}: {error}"
        else:
            raise AssertionError(f"{params['table']} can still be read through {node}")


def test_node_is_no_seed(nodes: Mapping[str, Node], params: Mapping[str, Any]) -> None:
    """Every other node's cassandra.yaml has the remaining nodes as its seeds, and not `node`."""
    names = {
        alias: name
        for name, node in nodes.items()
        for alias in (name, f"{name}-mgmt", node.address("cluster"), node.address("management"))
    }
    survivors = nodes.keys() - {params["node"]}
    for name in sorted(survivors):
        settings = yaml.safe_load(nodes[name].output("cat", "/etc/cassandra/cassandra.yaml"))
        listed = settings["seed_provider"][0]["parameters"][0]["seeds"]
        hosts = [seed.strip().partition(":")[0] for seed in listed.split(",") if seed.strip()]
        seeds = {names.get(host, host) for host in hosts}
        assert seeds == survivors, f"the seeds of {name} are {', '.join(sorted(seeds)) or 'none'}"


def _others(clients: Clients, gone: str) -> list[str]:
    return [node for node in clients.client.addresses if node != gone]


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
