"""Checks on the database of the `shop` role. Each takes its `node`.

A fault may have stopped the database. The invariants then pass, as long as no shopper is served either.
"""

import json
from typing import Any

from infrabench.core import pace
from infrabench.core.errors import NodeError
from infrabench.core.text import summarize
from infrabench.core.wait import hold
from infrabench.grading.fixtures import Clients, Node

_SHIPPING_S = 1


def test_orders_are_stored(node: Node, clients: Clients) -> None:
    written = clients.acknowledged()
    assert written, "no shopper has placed an order"
    if (rows := _unless_down(node, clients, "SELECT id, body FROM orders")) is not None:
        stored = {row["id"]: row["body"] for row in rows}
        lost = sum(stored.get(key) != value for key, value in written.items())
        assert not lost, f"of {len(written)} acknowledged orders, {lost} are lost or differ"


def test_orders_have_shipped(node: Node, clients: Clients) -> None:
    written = clients.acknowledged()
    hold(_SHIPPING_S * pace.slowness())
    waiting = written.keys() - {row["key"] for row in _query(node, "SELECT key FROM shipments")}
    assert not waiting, f"of {len(written)} acknowledged orders, {len(waiting)} have not shipped"


def test_logins_are_guarded(node: Node, clients: Clients) -> None:
    query = (
        "SELECT 'pg_hba.conf has the method ' || auth_method AS flaw FROM pg_hba_file_rules"
        " WHERE auth_method IN ('trust', 'password', 'ident')"
        " UNION SELECT rolname || ' is a superuser' FROM pg_roles WHERE rolsuper AND rolname <> 'postgres'"
    )
    flaws = [row["flaw"] for row in _unless_down(node, clients, query) or ()]
    assert not flaws, summarize(flaws)


def _unless_down(node: Node, clients: Clients, query: str) -> list[dict[str, Any]] | None:
    try:
        node.output("pg_isready", "--timeout=2")
    except NodeError:
        served = any(probe.ok for probe in clients.next_probes(clients.nodes))
        assert not served, "shoppers are served, but not by the site's database"
        return None
    return _query(node, query)


def _query(node: Node, query: str) -> list[dict[str, Any]]:
    psql = ("runuser", "-u", "postgres", "--", "psql", "-XAt", "-d", "shop", "-c")
    return list(json.loads(node.output(*psql, f"SELECT coalesce(json_agg(q), '[]') FROM ({query}) AS q")))
