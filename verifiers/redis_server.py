"""Invariants for servers of the `redis` role. Each may take `nodes` (default: the workload's nodes).

A server that does not answer is skipped, because the objectives judge that. Repeat each check in the
durability gate, after a check that waits for the service: only a restart loads a changed file or unit.
"""

from collections.abc import Callable, Mapping
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from infrabench.core import pace
from infrabench.core.text import summarize
from infrabench.core.wait import parallel_map
from infrabench.grading.fixtures import Clients, Node

_SAFE_SETTINGS = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}


def test_writes_are_durable(nodes: Mapping[str, Node], clients: Clients, params: Mapping[str, Any]) -> None:
    """Each server syncs its log before it acknowledges a write, and evicts nothing."""
    weak = [
        f"{name} has {setting} {found.get(setting)}"
        for name, found in _ask(nodes, clients, params, lambda server: server.config_get("*")).items()
        for setting, safe in _SAFE_SETTINGS.items()
        if found.get(setting) != safe
    ]
    assert not weak, summarize(weak)


def test_writes_never_expire(nodes: Mapping[str, Node], clients: Clients, params: Mapping[str, Any]) -> None:
    """No key that the workload wrote has a time to live. Other keys may."""
    keys = list(clients.acknowledged())

    def count_expiring(server: Any) -> int:
        if not any(database["expires"] for database in server.info("keyspace").values()):
            return 0
        pipeline = server.pipeline(transaction=False)
        for key in keys:
            pipeline.pttl(key)
        return sum(left >= 0 for left in pipeline.execute())

    expiring = [
        f"{count} acknowledged writes on {name} are set to expire"
        for name, count in _ask(nodes, clients, params, count_expiring).items()
        if count
    ]
    assert not expiring, summarize(expiring)


def _ask(
    nodes: Mapping[str, Node], clients: Clients, params: Mapping[str, Any], question: Callable[[Any], Any]
) -> dict[str, Any]:
    def answer(name: str) -> Any:
        try:
            with redis.Redis(
                nodes[name].address("management"),
                socket_connect_timeout=0.5 * pace.slowness(),
                socket_timeout=2 * pace.slowness(),
                retry=Retry(NoBackoff(), 0),
                decode_responses=True,
                encoding_errors="replace",
            ) as server:
                return question(server)
        except (redis.ConnectionError, redis.TimeoutError):
            return None

    names = params.get("nodes", clients.nodes)
    answers = zip(names, parallel_map(answer, names), strict=True)
    return {name: found for name, found in answers if found is not None}
