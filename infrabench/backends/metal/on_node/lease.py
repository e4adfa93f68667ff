"""Runs on a host: reads or changes its lease. Kept here, by this clock, it is seen by all controllers."""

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


def standing(lease: dict[str, Any], token: str) -> str:
    if lease.get("quarantine"):
        return "quarantined"
    if lease.get("token") in (None, token):
        return "free"
    if lease.get("expires", 0) > time.time():
        return "held"
    return "abandoned" if lease.get("touched") else "free"


def main() -> None:
    orders = json.load(sys.stdin)
    if orders["verb"] != "look":
        os.makedirs(FOLDER, exist_ok=True)
        fcntl.flock(os.open(FOLDER, os.O_RDONLY), fcntl.LOCK_EX)
    lease = read()
    found = standing(lease, orders["token"])
    if found in orders["when"]:
        if orders["verb"] == "hold":
            touched = orders["touched"] or found == "abandoned" or bool(lease.get("touched"))
            own = {"holder": orders["holder"], "token": orders["token"], "touched": touched}
            write({**own, "expires": time.time() + orders["seconds"]})
        elif orders["verb"] == "quarantine":
            write({"quarantine": orders["reason"]})
        elif orders["verb"] == "release":
            write({})
    answer = {
        "standing": found,
        "holder": str(lease.get("holder", "")),
        "seconds_left": float(lease.get("expires", 0)) - time.time(),
        "reason": str(lease.get("quarantine", "")),
    }
    sys.stdout.write("\n" + json.dumps(answer))


main()
