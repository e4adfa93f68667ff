"""Rows in MariaDB. Its `with` needs the `password` of the user `shop`."""

from collections.abc import Sequence
from typing import Any

import pymysql

from infrabench.workload.client import Store


class Client(Store):
    def write(self, node: str, key: str, value: str) -> None:
        self._execute(node, "INSERT INTO orders VALUES (%s, %s)", key, value)

    def read(self, node: str, key: str) -> str | None:
        return self.read_all(node, [key]).get(key)

    def read_all(self, node: str, keys: list[str]) -> dict[str, str]:
        return dict(self._execute(node, "SELECT id, body FROM orders WHERE id IN %s", keys))

    def _execute(self, node: str, statement: str, *values: object) -> Sequence[Any]:
        seconds = round(5 * self.slowness)
        connection = pymysql.connect(
            host=self.addresses[node]["management"],
            user="shop",
            password=self.params["password"],
            database="shop",
            autocommit=True,
            ssl_disabled=True,
            connect_timeout=seconds,
            read_timeout=seconds,
            write_timeout=seconds,
        )
        with connection, connection.cursor() as cursor:
            cursor.execute(statement, values)
            return cursor.fetchall()
