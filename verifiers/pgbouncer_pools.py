"""Checks on a pooler of the `pgbouncer` role. They connect from outside with the `postgresql` client.

Each takes the pooler's `node`, and `console`: the `user` and `password` of one of its stats_users.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import psycopg
from psycopg.rows import dict_row

from infrabench.grading.fixtures import Clients, Node

_DEEPEST_INCLUDE = 10  # as in PgBouncer

_SERVER_LIMITS = """
    SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int,
           (SELECT datconnlimit FROM pg_database WHERE datname = current_database()),
           (SELECT rolconnlimit FROM pg_roles WHERE rolname = session_user)
"""


def test_pooler_answers(clients: Clients, params: Mapping[str, Any]) -> None:
    """What listens on the clients' port is PgBouncer, with a pool for their database."""
    _pool(clients, params)


def test_pool_fits_the_server(node: Node, clients: Clients, params: Mapping[str, Any]) -> None:
    """The pool allows `at_least` connections. When it is full, the server has `spare` left for others."""
    pool, settings = _pool(clients, params), _settings(clients, params)
    # No limit is 0 in PgBouncer, and -1 in PostgreSQL.
    size = pool["pool_size"] and pool["pool_size"] + pool["reserve_pool"]
    login = pool["force_user"] or clients.client.params.get("user", "shop")
    per_user = _user_limit(node, settings["conffile"], login) or int(settings["max_user_connections"])
    caps = [cap for cap in (size, pool["max_connections"], per_user) if cap > 0]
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
    """The server on the clients' port refuses a wrong password, and never asks for one in clear text."""
    for login in ({"password": "not-the-password"}, {"require_auth": "password"}):
        try:
            with clients.client.session(params["node"], **login):
                pass
        except psycopg.OperationalError:
            continue
        raise AssertionError(f"{params['node']} lets a client in with {login}")


def test_pooled_commits_are_durable(clients: Clients, params: Mapping[str, Any]) -> None:
    """No query that the pooler itself runs, such as a `connect_query`, turns synchronous_commit off."""
    try:
        settings = _settings(clients, params)
        with clients.client.session(params["node"]) as session:
            (value,) = session.execute("SELECT current_setting('synchronous_commit')").fetchone()
    except (AssertionError, psycopg.OperationalError):
        return  # nothing can be committed through the pooler, and other checks report that
    assert value != "off", "synchronous_commit is off in the sessions that clients get"
    # These run only now and then, so one session may not show their effect.
    for name in ("server_check_query", "server_reset_query"):
        weak = re.search(r"(?i)synchronous_commit\W+(to\W+)?(off?|f|false|no?|0)\b", settings[name] or "")
        assert not weak, f"{name} turns synchronous_commit off"


def _user_limit(node: Node, file: str, user: str) -> int:
    """The user's max_user_connections in [users]. It overrides the global one, and the console omits it."""
    section, cap = "", 0
    for line in _lines(node, file, _DEEPEST_INCLUDE):
        name, _, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif section.startswith("[users]") and name.strip().strip('"') == user:
            found = re.search(r"max_user_connections\s*=\s*'?(-?\d+)", value)
            cap = int(found[1]) if found else cap
    return max(cap, 0)


def _lines(node: Node, file: str, depth: int) -> Iterator[str]:
    for line in map(str.strip, node.output("cat", "--", file).splitlines()):
        if line.startswith("%include") and depth:
            yield from _lines(node, line.removeprefix("%include").strip(), depth - 1)
        else:
            yield line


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
