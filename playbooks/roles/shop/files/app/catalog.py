"""Products, with their prices and ratings."""

from typing import Any

from shoplib.database import sql
from shoplib.observe import INFO, NotFound, log
from shoplib.settings import flag
from shoplib.web import call, route, serve

# The worst review of each product in the same aisle, on average.
RATING = """
    SELECT avg((SELECT min(stars) FROM reviews WHERE reviews.sku = products.sku))::float
    FROM products WHERE sku %% 2 = %s %% 2
"""


@route("GET /products")
def product(sku: str, _: Any) -> object:
    rows = sql("SELECT name FROM products WHERE sku::text = %s", sku)
    if not rows:
        raise NotFound
    page = {"name": rows[0][0], "cents": call("pricing", "GET", f"/prices/{sku}")["cents"]}
    if flag("recommendations"):
        log(INFO, "feature recommendations is on")
        page["related"] = sql("SELECT other FROM recommendations WHERE sku = %s", int(sku))
    return page | {"rating": sql(RATING, int(sku))[0][0]}


serve()
