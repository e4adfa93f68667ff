"""Checks on billing's tables. `table` is the one that was dropped."""

import hashlib
from collections.abc import Mapping
from typing import Any

from infrabench.grading.fixtures import Clients

_TABLES = ("invoices", "refunds", "payouts")
_STANDING = 1000

Row = tuple[int, str, int, str]


def test_table_is_missing(clients: Clients, params: Mapping[str, Any]) -> None:
    with clients.client.session(params["node"]) as session:
        (found,) = session.execute("SELECT to_regclass(%s)::text", (params["table"],)).fetchone()
    assert found is None, f"{found} is still there"


def test_table_is_as_it_was_dropped(clients: Clients, params: Mapping[str, Any]) -> None:
    _compare(clients, params, params["table"])


def test_other_tables_kept_their_writes(clients: Clients, params: Mapping[str, Any]) -> None:
    for table in _TABLES:
        if table != params["table"]:
            _compare(clients, params, table)


def test_billing_can_add_a_row(clients: Clients, params: Mapping[str, Any]) -> None:
    """With its own `login`, and under an id that was never used. The row is not committed."""
    table = params["table"]
    with (
        clients.client.session(params["node"], **params["login"]) as session,
        session.transaction(force_rollback=True),
    ):
        (number,) = session.execute(
            f"INSERT INTO {table} (customer_id, reference, amount_cents) VALUES (1, 'trial', 1) RETURNING id"
        ).fetchone()
    assert number > _STANDING + params["rows"], f"a new row of {table} gets the id {number}, which was used"


def _compare(clients: Clients, params: Mapping[str, Any], table: str) -> None:
    with clients.client.session(params["node"]) as session:
        rows = session.execute(
            f"SELECT id, customer_id, reference, amount_cents, status FROM {table}"
        ).fetchall()
    found, due = {row[0]: row[1:] for row in rows}, _due(params, table)
    lost, extra = len(due.keys() - found.keys()), len(rows) - len(due.keys() & found.keys())
    stale = sum(found.get(number, row) != row for number, row in due.items())
    assert not (lost or stale or extra), (
        f"of the {len(due)} rows of {table}, {lost} are missing and {stale} differ; {extra} are extra"
    )


def _due(params: Mapping[str, Any], table: str) -> dict[int, Row]:
    """What the billing_tables role and history.sh committed."""
    salt, rows = params["salt"], {}
    # The last change to a row decides its status.
    changes = [(3, "settled"), (29, "disputed")] + ([] if table == params["table"] else [(5, "reviewed")])
    for number in range(1, _STANDING + params["rows"] + 1):
        if (number + salt) % 17 == 0:
            continue
        status = next((status for step, status in reversed(changes) if (number + salt) % step == 0), "open")
        if number <= _STANDING:
            customer, source, cents = number, f"{table}:{number}", number * 37
        else:
            customer, source, cents = number + salt, f"{salt}:{table}:{number}", number * salt % 90000
        reference = hashlib.md5(source.encode(), usedforsecurity=False).hexdigest()[:16]
        rows[number] = (customer % 200 + 1, reference, 100 + cents, status)
    return rows
