"""Redis."""

from typing import Any

import redis

from shoplib.observe import calling
from shoplib.settings import SETTINGS

_OWN = SETTINGS["redis"]
QUEUE = _OWN.get("queue")
CLIENT = redis.Redis(_OWN["host"], password=_OWN.get("password"), socket_timeout=1.5, decode_responses=True)


def command(*words: object) -> Any:
    with calling("redis", str(words[0])):
        return CLIENT.execute_command(*words)
