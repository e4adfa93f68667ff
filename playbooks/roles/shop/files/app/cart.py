"""Shopping carts, in Redis."""

from typing import Any

from shoplib.cache import command
from shoplib.observe import INFO, NotFound, log
from shoplib.settings import flag
from shoplib.web import route, serve


@route("POST /carts")
def add(key: str, item: Any) -> object:
    if flag("gift_wrapping"):
        log(INFO, "feature gift_wrapping is on")
        command("SET", f"wrapping:{key}", item["wrapping"], "EX", 600)
    command("SET", f"cart:{key}", item["sku"], "EX", 600)
    return {"items": 1}


@route("GET /carts")
def cart(key: str, _: Any) -> object:
    if (sku := command("GET", f"cart:{key}")) is None:
        raise NotFound
    return {"sku": int(sku)}


serve()
