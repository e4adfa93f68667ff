"""Checks on the two members, as Patroni and as a client see them."""

import json

from infrabench.grading.fixtures import Clients, Node

_MEMBERS = ("db1", "db2")


def test_cluster_is_whole(node: Node, clients: Clients) -> None:
    """Clients are served, both members hold every write, and Patroni would fail over."""
    cluster = json.loads(node.output("curl", "-sf", "--max-time", "5", "http://db1:8008/cluster"))
    assert not cluster.get("pause"), "Patroni is paused"
    roles = sorted(member["role"] for member in cluster["members"])
    assert roles in (["leader", "replica"], ["leader", "sync_standby"]), f"the members are {roles}"
    assert not any(m.get("tags", {}).get("nofailover") for m in cluster["members"]), (
        "a member may not take over"
    )
    (probe,) = clients.next_probes(["ops"])
    assert probe.ok, f"requests fail: {probe.error}"
    written = clients.acknowledged()
    clients.next_probes(["ops"])  # time for the replica to catch up
    for member in _MEMBERS:
        lacking = len(written) - len(clients.client.stored_on(member, list(written)))
        assert not lacking, f"{member} lacks {lacking} of {len(written)} acknowledged writes"


def test_new_rows_get_free_ids(node: Node) -> None:
    for table in ("customers", "orders", "credit_log"):
        query = f"SELECT nextval(pg_get_serial_sequence('{table}', 'id')) > (SELECT max(id) FROM {table})"
        assert node.output("psql", "service=shop", "-XAtc", query).strip() == "t", (
            f"the next id of {table} is one that a row already has"
        )
