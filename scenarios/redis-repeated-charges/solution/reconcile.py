"""Applies the queued usage, credits the top-ups, and refunds the recharges that were never credited."""

import json
import subprocess
from typing import Any

import redis


def records(command: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in subprocess.check_output(command, shell=True).splitlines()]


store: Any = redis.Redis("store")
for usage in records("cat /var/spool/billing/*"):
    if store.sadd("usage:applied", usage["id"]):
        store.hincrby("balances", usage["account"], -usage["cents"])
for charge in records("cards list"):
    if charge["status"] != "succeeded" or store.sismember("credited", charge["id"]):
        continue
    if charge["kind"] == "top-up":
        store.hincrby("balances", charge["account"], charge["cents"])
        store.sadd("credited", charge["id"])
    elif charge["refunded"] < charge["cents"]:
        subprocess.run(["cards", "refund", charge["id"]], check=True)
