"""Prints the SQL that rebuilds the table from the dump in the first argument."""

import json
import re
import subprocess
import sys
from datetime import datetime, timedelta
from typing import Any


def output(command: str) -> str:
    return subprocess.check_output(command, shell=True, text=True)


def requests_of(api: str) -> list[dict[str, Any]]:
    """In the order in which they were logged."""
    lines = output(f"zcat -f $(ls -r /var/log/billing-api/{api}.*)").splitlines()
    return [entry | {"time": datetime.fromisoformat(entry["time"])} for entry in map(json.loads, lines)]


dump = output(f"zcat {sys.argv[1]}")
taken = datetime.fromisoformat(dump.split()[2])
steps: dict[str, tuple[datetime, str]] = {}
logs = [requests_of("api1"), requests_of("api2")]
for own, other in (logs, logs[::-1]):
    steps_back = [
        at for at in range(1, len(own)) if own[at - 1]["time"] - own[at]["time"] > timedelta(minutes=1)
    ]
    if steps_back:
        # A repeated request reaches both instances within seconds.
        late, times = own[steps_back[0] :], {request["request"]: request["time"] for request in other}
        behind = sorted(times[r["request"]] - r["time"] for r in late if r["request"] in times)
        for request in late:
            request["time"] += behind[len(behind) // 2]
for request in sorted(logs[0] + logs[1], key=lambda request: request["time"]):
    values, where = request.get("values", {}), f"WHERE id = {request['id']}"
    statement = {
        "create": f"INSERT INTO subscriptions VALUES {(request['id'], *values.values())}",
        "delete": f"DELETE FROM subscriptions {where}",
        "add_seats": f"UPDATE subscriptions SET seats = seats + {request.get('seats')} {where}",
        "update": f"UPDATE subscriptions SET {', '.join(f'{k} = {v!r}' for k, v in values.items())} {where}",
    }[request["op"]]
    if request["status"] == 200:
        steps.setdefault(request["request"], (request["time"], statement))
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
