"""Charges, over TLS. Each leaves a receipt on disk."""

import hashlib
import json
from pathlib import Path
from typing import Any

from shoplib.database import sql
from shoplib.web import route, serve

RECEIPTS = Path("/var/lib/receipts")


@route("POST /charges")
def charge(key: str, amount: Any) -> object:
    seal = hashlib.pbkdf2_hmac("sha256", key.encode(), str(amount["cents"]).encode(), 10_000).hex()
    (RECEIPTS / f"{seal[:24]}.json").write_text(json.dumps({"order": key, "cents": amount["cents"]}))
    sql("INSERT INTO charges VALUES (%s, %s) ON CONFLICT DO NOTHING", key, amount["cents"])
    return {"receipt": seal}


serve()
