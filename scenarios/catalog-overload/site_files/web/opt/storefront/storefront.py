"""The storefront. It renders a page for each visitor that the front door announces."""

import os
import random
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.request import urlopen

import redis

VISITORS_PER_S, PRODUCTS, PATIENCE_S = 20, 40, 1
cache: Any = redis.Redis("ops", socket_timeout=0.5)
outcomes: deque[bool] = deque(maxlen=3 * VISITORS_PER_S)


def price(product: int) -> bytes | None:
    with suppress(redis.RedisError):
        if cached := cache.get(f"price:{product}"):
            return bytes(cached)
    for _ in range(int(os.environ.get("STOREFRONT_ATTEMPTS", 2))):
        with suppress(OSError, redis.RedisError):
            fresh: bytes = urlopen(f"http://ops:8080/{product}", timeout=PATIENCE_S).read()
            cache.set(f"price:{product}", fresh, ex=random.randint(40, 60))
            return fresh
    return None


def front_door() -> None:
    while True:
        threading.Thread(target=lambda: outcomes.append(bool(price(random.randint(1, PRODUCTS))))).start()
        time.sleep(1 / VISITORS_PER_S)


class Health(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(f"{sum(list(outcomes)) / (3 * VISITORS_PER_S):.2f}\n".encode())


threading.Thread(target=front_door, daemon=True).start()
HTTPServer(("", 80), Health).serve_forever()
