"""Applies to the leader what only the other primary has done since the fork."""

import gzip
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

Rows = dict[str, dict[str, Any]]
leader, other, *options = sys.argv[1:]


def psql(node: str, text: str) -> str:
    argv = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", f"service=shop host={node}"]
    return subprocess.run(argv, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


def table(node: str, name: str, key: str) -> Rows:
    owner = ", (SELECT email FROM customers WHERE id = customer_id)" if key == "ref" else ""
    query = f"SELECT json_agg(r) FROM (SELECT *, xmin::text::int AS xid{owner} FROM {name}) r"
    return {row[key]: row for row in json.loads(psql(node, query))}


def dumped_customers() -> Rows:
    text = gzip.decompress(max(Path("/var/backups/shop").iterdir()).read_bytes()).decode()
    lines = text.partition("COPY public.customers")[2].partition("\\.")[0].splitlines()[1:]
    return {f[1]: {"address": f[2], "phone": f[3]} for f in (line.split("\t") for line in lines)}


KEYS = {"customers": "email", "orders": "ref", "credit_log": "ref", "events": "id"}
ours, theirs = ({name: table(node, name, key) for name, key in KEYS.items()} for node in (leader, other))
# The last transaction that both have is an order, or an event.
fork = max(
    row["xid"]
    for name in ("orders", "events")
    for key, row in theirs[name].items()
    if ours[name].get(key) == row
)
dumped, statements = dumped_customers(), []
for email, row in theirs["customers"].items():
    mine = ours["customers"].get(email)
    if row["xid"] <= fork:
        continue
    if not mine:
        values = f"'{email}', '{row['address']}', '{row['phone']}'"
        statements.append(f"INSERT INTO customers (email, address, phone) VALUES ({values});")
        continue
    for column in ("address", "phone"):
        is_theirs = mine["xid"] <= fork or row[column] != dumped.get(email, row)[column]
        if is_theirs or "--whole-rows" in options:
            statements.append(f"UPDATE customers SET {column} = '{row[column]}' WHERE email = '{email}';")
for email, row in ours["customers"].items():
    if email not in theirs["customers"] and row["xid"] <= fork:
        statements.append(f"DELETE FROM customers WHERE email = '{email}';")
for name, columns in (("orders", ["total_cents", "status"]), ("credit_log", ["cents"])):
    for ref, row in theirs[name].items():
        if row["xid"] > fork and ref not in ours[name]:
            values = ", ".join(f"'{row[column]}'" for column in columns)
            into = f"INSERT INTO {name} (ref, customer_id, {', '.join(columns)})"
            statements.append(
                f"{into} SELECT '{ref}', id, {values} FROM customers WHERE email = '{row['email']}';"
            )
        elif row["xid"] > fork and name == "orders":
            statements.append(f"UPDATE orders SET status = '{row['status']}' WHERE ref = '{ref}';")
for key, row in theirs["events"].items():
    statements.append(f"INSERT INTO events VALUES ('{key}', '{row['body']}') ON CONFLICT DO NOTHING;")
psql(leader, "\n".join(["BEGIN;", *statements, "COMMIT;"]))
