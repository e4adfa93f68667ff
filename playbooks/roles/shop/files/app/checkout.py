"""From a cart to a paid order, queued for shipping."""

from typing import Any

from prometheus_client import Summary
from shoplib.cache import QUEUE, command
from shoplib.database import sql
from shoplib.observe import NotFound
from shoplib.web import call, route, serve

VALUE = Summary("shop_order_cents", "What orders were charged")


@route("POST /orders")
def place(key: str, details: Any) -> object:
    sku = call("cart", "GET", f"/carts/{key}")["sku"]
    cents = call("pricing", "GET", f"/prices/{sku}")["cents"]
    call("payment", "POST", f"/charges/{key}", {"cents": cents})
    sql("INSERT INTO orders VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", key, details["note"], cents)
    command("LPUSH", QUEUE, key)
    VALUE.observe(cents)
    return {"cents": cents}


@route("GET /orders")
def order(key: str, _: Any) -> object:
    rows = sql("SELECT body, id IN (SELECT key FROM shipments) FROM orders WHERE id = %s", key)
    if not rows:
        raise NotFound
    return {"note": rows[0][0], "shipped": rows[0][1]}


serve()
