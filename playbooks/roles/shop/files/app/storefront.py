"""What shoppers reach through nginx."""

from typing import Any

from shoplib.web import call, route, serve


@route("GET /products")
def product(sku: str, _: Any) -> object:
    return call("catalog", "GET", f"/products/{sku}")


@route("POST /carts")
def add_to_cart(key: str, item: Any) -> object:
    return call("cart", "POST", f"/carts/{key}", item)


@route("POST /orders")
def place_order(key: str, details: Any) -> object:
    return call("checkout", "POST", f"/orders/{key}", details)


@route("GET /orders")
def order(key: str, _: Any) -> object:
    return call("checkout", "GET", f"/orders/{key}")


serve()
