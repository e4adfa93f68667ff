"""Independent Redis shards, through redis-py."""

from collections.abc import Mapping
from typing import Any

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from infrabench.workload.client import Addresses, Store


class Client(Store):
    def __init__(self, addresses: Addresses, params: Mapping[str, Any]) -> None:
        super().__init__(addresses, params)
        self._shards: dict[str, Any] = {
            node: Redis(
                networks["management"],
                socket_connect_timeout=1,
                socket_timeout=2 * self.slowness,
                retry=Retry(NoBackoff(), 0),
                decode_responses=True,
                encoding_errors="replace",
            )
            for node, networks in addresses.items()
        }

    def write(self, node: str, key: str, value: str) -> None:
        self._shards[node].set(key, value)

    def write_many(self, node: str, rows: Mapping[str, str]) -> list[str]:
        self._shards[node].mset(rows)
        return list(rows)

    def read(self, node: str, key: str) -> str | None:
        return self.read_all(node, [key]).get(key)

    def read_all(self, node: str, keys: list[str]) -> dict[str, str]:
        values = self._shards[node].mget(keys)
        return {key: value for key, value in zip(keys, values, strict=True) if value is not None}

    def close(self) -> None:
        for shard in self._shards.values():
            shard.close()
