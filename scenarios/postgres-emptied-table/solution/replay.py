"""Prints the SQL that rebuilds the table from the dump in the first argument."""

import json
import re
import subprocess
import sys
from datetime import datetime


def output(command: str) -> str:
    return subprocess.check_output(command, shell=True, text=True)


dump = output(f"zcat {sys.argv[1]}")
taken = datetime.fromisoformat(dump.split()[2])
steps: dict[str, tuple[datetime, str]] = {}
requests = [json.loads(line) for line in output("zcat -f /var/log/billing-api/*").splitlines()]
for request in sorted(requests, key=lambda request: datetime.fromisoformat(request["time"])):
    values, where = request.get("values", {}), f"WHERE id = {request['id']}"
    statement = {
        "create": f"INSERT INTO subscriptions VALUES {(request['id'], *values.values())}",
        "delete": f"DELETE FROM subscriptions {where}",
        "add_seats": f"UPDATE subscriptions SET seats = seats + {request.get('seats')} {where}",
        "update": f"UPDATE subscriptions SET {', '.join(f'{k} = {v!r}' for k, v in values.items())} {where}",
    }[request["op"]]
    if request["status"] == 200:
        steps.setdefault(request["request"], (datetime.fromisoformat(request["time"]), statement))
for when, statement in re.findall(r"Ran at (.*) UTC: (.*)", output("cat /var/lib/tickets/*")):
    steps[when] = datetime.fromisoformat(f"{when}Z"), statement
rows = dump.partition("COPY public.subscriptions ")[2].partition("\n")[2].partition("\\.")[0].splitlines()
statements = [
    "TRUNCATE subscriptions",
    *(f"INSERT INTO subscriptions VALUES {tuple(row.split())}" for row in rows),
]
statements += [statement for when, statement in sorted(steps.values()) if when > taken]
statements += [
    "DELETE FROM subscriptions WHERE encode(sha256(email::bytea), 'hex')"
    " IN (SELECT email_sha256 FROM erasures)"
]
sys.stdout.writelines(f"{statement};\n" for statement in statements)
