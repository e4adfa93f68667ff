"""Checks from the customers' side."""

import secrets
from collections.abc import Mapping

from infrabench.core.text import summarize
from infrabench.core.wait import wait_until
from infrabench.grading.fixtures import Clients, Node

_EDGES = ("edge1", "edge2")


def _new_customer() -> str:
    return f"test{secrets.token_hex(4)}"


def _refused(clients: Clients, address: str, customers: list[str]) -> int:
    return sum(clients.client.status(address, customer) != 200 for customer in customers)


def test_customers_share_a_limit(clients: Clients) -> None:
    customers = [_new_customer() for _ in range(40)]
    assert _refused(clients, clients.client.shared_address, customers), "40 customers at once are all served"


def test_limits_are_per_customer(nodes: Mapping[str, Node], clients: Clients) -> None:
    for edge in _EDGES:
        address = nodes[edge].address("management")
        refused = _refused(clients, address, [_new_customer() for _ in range(40)])
        assert not refused, f"{refused} of 40 customers are refused their first request through {edge}"
        assert _refused(clients, address, [_new_customer()] * 19), f"a customer has no limit through {edge}"


def test_bans_are_right(
    nodes: Mapping[str, Node], clients: Clients, expected: Mapping[str, list[str]]
) -> None:
    for edge in _EDGES:
        address = nodes[edge].address("management")
        banned = {name for name in expected["customers"] if clients.client.status(address, name) == 403}
        wrongly, free = sorted(banned - set(expected["banned"])), sorted(set(expected["banned"]) - banned)
        assert not wrongly and not free, (
            f"wrongly banned: {summarize(wrongly)}; not banned: {summarize(free)}"
        )


def test_either_edge_can_fail(nodes: Mapping[str, Node], clients: Clients) -> None:
    """Each edge in turn gives the shared address up."""
    shared = clients.client.shared_address
    for edge, other in (_EDGES, _EDGES[::-1]):
        nodes[edge].output("systemctl", "is-active", "keepalived")
        nodes[edge].output("systemctl", "stop", "keepalived")
        try:
            wait_until(
                lambda other=other: f" {shared}/" in nodes[other].output("ip", "address"),  # type: ignore[misc]
                6 * clients.client.slowness,
                f"{other} has not taken over from {edge}",
                every=0.3,
            )
            assert not _refused(clients, shared, [_new_customer()]), f"{other} refuses a customer"
        finally:
            nodes[edge].output("systemctl", "start", "keepalived")
