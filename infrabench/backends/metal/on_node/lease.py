"""Runs on a host: reads or changes its lease. The host's file and clock are shared by all controllers."""

import fcntl
import json
import os
import sys
import time
from typing import Any

FOLDER = "/var/lib/lab-lease"
FILE = f"{FOLDER}/lease.json"


def read() -> dict[str, Any]:
    try:
        with open(FILE) as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        return {"quarantine": "its lease file is damaged"}


def write(lease: dict[str, Any]) -> None:
    with open(f"{FILE}.new", "w") as file:
        json.dump(lease, file)
        file.flush()
        os.fsync(file.fileno())
    os.replace(f"{FILE}.new", FILE)
    os.fsync(os.open(FOLDER, os.O_RDONLY))  # the power may be cut next


def state(lease: dict[str, Any], token: str) -> str:
    if lease.get("quarantine"):
        return "quarantined"
    if lease.get("token") in (None, token):
        return "free"
    if lease.get("expires", 0) > time.time():
        return "held"
    return "abandoned" if lease.get("touched") else "free"


def main() -> None:
    request = json.load(sys.stdin)
    if request["verb"] != "read":
        os.makedirs(FOLDER, exist_ok=True)
        fcntl.flock(os.open(FOLDER, os.O_RDONLY), fcntl.LOCK_EX)
    lease = read()
    found = state(lease, request["token"])
    if found in request["when"]:
        if request["verb"] == "hold":
            touched = request["touched"] or found == "abandoned" or bool(lease.get("touched"))
            fields = {"holder": request["holder"], "token": request["token"], "touched": touched}
            write({**fields, "expires": time.time() + request["seconds"]})
        elif request["verb"] == "quarantine":
            write({"quarantine": request["reason"]})
        elif request["verb"] == "release":
            write({})
    answer = {
        "state": found,
        "holder": str(lease.get("holder", "")),
        "seconds_left": float(lease.get("expires", 0)) - time.time(),
        "reason": str(lease.get("quarantine", "")),
    }
    sys.stdout.write("\n" + json.dumps(answer))


main()
