"""Charges, over TLS. Each leaves a receipt on disk."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

from shoplib.database import sql
from shoplib.web import route, serve

RECEIPTS = Path("/var/lib/receipts")
# The time for the round trip to the card network.
CARD_NETWORK_S = 0.08


@route("POST /charges")
def charge(key: str, amount: Any) -> object:
    time.sleep(CARD_NETWORK_S)
    seal = hashlib.sha256(f"{key}:{amount['cents']}".encode()).hexdigest()
    (RECEIPTS / f"{seal[:24]}.json").write_text(json.dumps({"order": key, "cents": amount["cents"]}))
    sql("INSERT INTO charges VALUES (%s, %s) ON CONFLICT DO NOTHING", key, amount["cents"])
    return {"receipt": seal}


serve()
