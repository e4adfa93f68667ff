"""Checks on the cache, and on what happens without it."""

from infrabench.core.wait import hold, wait_until
from infrabench.grading.fixtures import Clients, Node

_RECOVERY_S = 25


def test_prices_are_fresh(node: Node) -> None:
    """No cached price can outlast a minute."""
    script = "local n = 0 for _, key in ipairs(redis.call('keys', 'price:*')) do"
    script += " local ttl = redis.call('ttl', key) if ttl == -1 or ttl > 60 then n = n + 1 end end return n"
    lasting = int(node.output("redis-cli", "eval", script, "0"))
    assert not lasting, f"{lasting} cached prices last longer than 60 s"


def test_database_has_its_limit(node: Node) -> None:
    query = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SELECT price_of%'"
    busy = int(node.output("psql", "service=shop", "-XAtc", query))
    assert busy <= 2, f"{busy} price queries run at once"
    body = node.output(
        "psql", "service=shop", "-XAtc", "SELECT prosrc FROM pg_proc WHERE proname = 'price_of'"
    )
    assert "pg_sleep(0.3)" in body or not body.strip(), "price_of was changed"


def test_recovers_from_a_cold_cache(node: Node, clients: Clients) -> None:
    slowness = clients.client.slowness
    node.output("redis-cli", "flushall")
    hold(4 * slowness)  # until the storefront's figure covers only pages after that

    def is_served() -> bool:
        return all(probe.ok for _ in range(2) for probe in clients.next_probes(["web"]))

    wait_until(is_served, (_RECOVERY_S - 4) * slowness, "pages still fail with an empty cache")
