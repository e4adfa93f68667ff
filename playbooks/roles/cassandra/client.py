"""Cassandra's own driver, pinned to one coordinator at a time."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cassandra import ConsistencyLevel, Unavailable
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, NoHostAvailable
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.policies import FallthroughRetryPolicy, WhiteListRoundRobinPolicy
from cassandra.query import SimpleStatement

from infrabench.workload.client import Addresses, Store

# The coordinator answers from its own storage alone. A read at ONE may be served by any replica.
NODE_LOCAL = 11

logging.getLogger("cassandra").setLevel(logging.CRITICAL)


class Client(Store):
    slow_imports = ("cassandra.cluster", "cassandra.concurrent")

    def __init__(self, addresses: Addresses, params: Mapping[str, Any]) -> None:
        super().__init__(addresses, params)
        self.table = params.get("table", "shop.orders")
        self._insert = f"INSERT INTO {self.table} (id, payload) VALUES (%s, %s)"
        self._sessions: dict[str, Any] = {}
        self._locks = {node: threading.Lock() for node in addresses}

    def write(self, node: str, key: str, value: str) -> None:
        self._query(node, self._insert, key, value, level=self._write_level)

    def write_many(self, node: str, rows: Mapping[str, str]) -> list[str]:
        statement = SimpleStatement(self._insert, consistency_level=self._write_level)
        replies = execute_concurrent_with_args(
            self._session(node), statement, list(rows.items()), concurrency=32, raise_on_first_error=False
        )
        return [key for key, reply in zip(rows, replies, strict=True) if reply.success]

    def read(self, node: str, key: str) -> str | None:
        rows = self._query(node, f"SELECT payload FROM {self.table} WHERE id = %s", key)
        return rows[0].payload if rows else None

    def read_all(self, node: str, keys: list[str]) -> dict[str, str]:
        try:
            return dict(self._query(node, f"SELECT id, payload FROM {self.table}"))
        except Unavailable:  # without a quorum, a row that some replica holds is not lost
            rows: dict[str, str] = {}
            for replica in self.addresses:
                with suppress(Exception):
                    rows |= self.read_replica(replica)
            return rows

    def read_replica(self, node: str) -> dict[str, str]:
        """The rows that this node holds itself."""
        return dict(self._query(node, f"SELECT id, payload FROM {self.table}", level=NODE_LOCAL))

    def read_everywhere(self, node: str, table: str) -> list[Any]:
        """A whole table at consistency ALL, so that every replica has its say."""
        return self._query(node, f"SELECT * FROM {table}", level=ConsistencyLevel.ALL)

    def host_id(self, node: str) -> str:
        (row,) = self._query(node, "SELECT host_id FROM system.local", level=ConsistencyLevel.ONE)
        return str(row.host_id)

    def replicas_down(self, node: str) -> int:
        """How many of a row's replicas this coordinator believes to be down."""
        try:
            self._query(node, f"SELECT id FROM {self.table} WHERE id = 'none'", level=ConsistencyLevel.ALL)
        except Unavailable as refusal:
            return int(refusal.required_replicas - refusal.alive_replicas)
        return 0

    def describe(self, node: str) -> dict[str, Any]:
        def rows(table: str) -> list[Any]:
            return self._query(node, f"SELECT * FROM {table}", level=ConsistencyLevel.ONE)

        def ours(table: str) -> list[Any]:
            return [row for row in rows(table) if not row.keyspace_name.startswith("system")]

        return {
            "members": sorted(
                str(r.host_id) for r in rows("system.local") + rows("system.peers_v2") if r.tokens
            ),
            "replication": {
                row.keyspace_name: dict(row.replication) for row in ours("system_schema.keyspaces")
            },
            "tables": {
                f"{row.keyspace_name}.{row.table_name}": repr(row) for row in ours("system_schema.tables")
            },
        }

    def close(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].cluster.shutdown()

    @property
    def _write_level(self) -> int:
        # While the ring forms, a QUORUM write can miss a replica, which would spoil the baseline.
        return int(ConsistencyLevel.ALL if self.in_baseline else ConsistencyLevel.QUORUM)

    def _query(self, node: str, query: str, *values: str, level: int = ConsistencyLevel.QUORUM) -> list[Any]:
        session = self._session(node)
        try:
            return list(session.execute(SimpleStatement(query, consistency_level=level), values or None))
        except NoHostAvailable:
            # The driver backs off for up to minutes. A new session sees the node the moment it is back.
            self._sessions.pop(node, None)
            session.cluster.shutdown()
            raise

    def _session(self, node: str) -> Any:
        with self._locks[node]:
            if node not in self._sessions:
                address = self.addresses[node]["management"]
                profile = ExecutionProfile(
                    load_balancing_policy=WhiteListRoundRobinPolicy([address]),
                    retry_policy=FallthroughRetryPolicy(),
                    request_timeout=12 * self.slowness,
                )
                cluster = Cluster(
                    [address],
                    protocol_version=4,
                    execution_profiles={EXEC_PROFILE_DEFAULT: profile},
                    schema_metadata_enabled=False,
                    token_metadata_enabled=False,
                    compression=False,
                    connect_timeout=5 * self.slowness,
                    control_connection_timeout=2 * self.slowness,
                )
                self._sessions[node] = cluster.connect()
            return self._sessions[node]
