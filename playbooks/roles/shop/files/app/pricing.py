"""Prices, with tax."""

from typing import Any

from shoplib.database import sql
from shoplib.observe import INFO, NotFound, log
from shoplib.settings import SETTINGS
from shoplib.web import route, serve

TAX = int(SETTINGS["service"]["tax_percent"])


@route("GET /prices")
def price(sku: str, _: Any) -> object:
    rows = sql("SELECT cents FROM prices WHERE sku = %s", int(sku))
    if not rows:
        raise NotFound
    return {"cents": rows[0][0] * (100 + TAX) // 100}


log(INFO, f"prices include {TAX}% tax")
serve()
