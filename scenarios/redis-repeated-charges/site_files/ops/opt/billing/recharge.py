"""Charges the card of each account that is nearly empty, and credits the account."""

import json
import subprocess
import syslog
from typing import Any

import redis

store: Any = redis.Redis("store", decode_responses=True)
for account, balance in store.hgetall("balances").items():
    if int(balance) < 1000:
        charge = json.loads(subprocess.check_output(["/usr/local/bin/cards", "charge", account, "5000"]))
        try:
            store.pipeline().hincrby("balances", account, 5000).sadd("credited", charge["id"]).execute()
        except redis.RedisError as error:
            syslog.syslog(f"{account}: {error}")
