"""Rows in a Patroni cluster, through a load balancer. Its `with` needs a `password` and the `members`."""

from contextlib import suppress
from typing import Any

import psycopg

from infrabench.workload.client import Store

_SELECT = "SELECT id, body FROM events WHERE id = ANY(%s)"


class Client(Store):
    slow_imports = ("psycopg",)

    def write(self, node: str, key: str, value: str) -> None:
        with self._connect(node) as session:
            session.execute("INSERT INTO events VALUES (%s, %s)", (key, value))

    def read(self, node: str, key: str) -> str | None:
        return self.stored_on(node, [key]).get(key)

    def read_all(self, node: str, keys: list[str]) -> dict[str, str]:
        """A write that any member still holds is not lost."""
        answers = []
        for member in self.params["members"]:
            with suppress(psycopg.Error):
                answers.append(self.stored_on(member, keys))
        if not answers:
            raise ConnectionError("no member answers")
        return {key: value for answer in answers for key, value in answer.items()}

    def stored_on(self, node: str, keys: list[str]) -> dict[str, str]:
        with self._connect(node) as session:
            return dict(session.execute(_SELECT, (keys,)).fetchall())

    def _connect(self, node: str) -> psycopg.Connection[tuple[Any, ...]]:
        seconds = round(4 * self.slowness)
        return psycopg.connect(
            host=self.addresses[node]["management"],
            dbname="shop",
            user="shop",
            password=self.params["password"],
            autocommit=True,
            connect_timeout=seconds,
            tcp_user_timeout=seconds * 1000,
            options=f"-c statement_timeout={seconds}s",
            sslmode="disable",
            gssencmode="disable",
        )
