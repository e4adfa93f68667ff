"""Checks on a pooler of the `pgbouncer` role, made from outside with the `postgresql` client.

Each takes the pooler's `node`, and as `console` the `user` and `password` of one of its stats_users.
"""

from collections.abc import Mapping
from typing import Any

import psycopg
from psycopg.rows import dict_row

from infrabench.grading.fixtures import Clients

_SERVER_LIMITS = """
    SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int,
           (SELECT datconnlimit FROM pg_database WHERE datname = current_database()),
           (SELECT rolconnlimit FROM pg_roles WHERE rolname = session_user)
"""


def test_pooler_answers(clients: Clients, params: Mapping[str, Any]) -> None:
    """What listens on the clients' port is PgBouncer, with a pool for their database."""
    _pool(clients, params)


def test_pool_fits_the_server(clients: Clients, params: Mapping[str, Any]) -> None:
    """The pool holds `at_least` so many connections. When full, it leaves the server `spare` for others."""
    pool, settings = _pool(clients, params), _settings(clients, params)
    # Zero means no limit to PgBouncer, and -1 does to PostgreSQL.
    size = pool["pool_size"] and pool["pool_size"] + pool["reserve_pool"]
    caps = [cap for cap in (size, pool["max_connections"], int(settings["max_user_connections"])) if cap > 0]
    assert caps, "the pool has no limit"
    most = min(caps)
    assert most >= params["at_least"], f"the pool holds {most} connections; clients need {params['at_least']}"
    with clients.client.session(params["node"]) as session:
        server, database, user = session.execute(_SERVER_LIMITS).fetchone()
    spare = params["spare"]
    for whose, limit, others in (("server", server, spare), ("database", database, spare), ("user", user, 0)):
        assert limit < 0 or most + others <= limit, (
            f"the pool may take {most} and others need {others}, but the {whose}'s limit is {limit}"
        )


def test_pooler_demands_a_password(clients: Clients, params: Mapping[str, Any]) -> None:
    """Whatever is on the clients' port refuses a wrong password, and never asks for one in the clear."""
    for login in ({"password": "not-the-password"}, {"require_auth": "password"}):
        try:
            with clients.client.session(params["node"], **login):
                pass
        except psycopg.OperationalError:
            continue
        raise AssertionError(f"{params['node']} lets a client in with {login}")


def _pool(clients: Clients, params: Mapping[str, Any]) -> dict[str, Any]:
    name = clients.client.params.get("database", "shop")
    pools = [row for row in _show(clients, params, "DATABASES") if row["name"] == name]
    assert pools, f"the pooler has no database {name}"
    return pools[0]


def _settings(clients: Clients, params: Mapping[str, Any]) -> dict[str, str]:
    return {row["key"]: row["value"] for row in _show(clients, params, "CONFIG")}


def _show(clients: Clients, params: Mapping[str, Any], what: str) -> list[dict[str, Any]]:
    try:
        with clients.client.session(params["node"], dbname="pgbouncer", **params["console"]) as console:
            return list(console.cursor(row_factory=dict_row).execute(f"SHOW {what}"))
    except psycopg.OperationalError as error:
        raise AssertionError(f"no PgBouncer answers on the clients' port: {error}") from None
