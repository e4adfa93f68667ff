"""Checks on the ledger. None opens the database on a node, where that could destroy its WAL."""

import base64
import hashlib
import itertools
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any

from infrabench.core.errors import NodeError
from infrabench.grading.fixtures import Clients, Node

_DATABASE = "/var/lib/ledger/ledger.db"
_OPENING = 1000
_WAL_MAGIC = b"\x37\x7f\x06"
_MOST_COPIES = 20


def test_commits_are_only_in_the_wal(node: Node, clients: Clients, params: Mapping[str, Any]) -> None:
    """A symptom: the files as they are lack commits, and unmasked they hold those and nothing else."""
    database, wal = _fetch(node, _DATABASE), _fetch(node, f"{_DATABASE}-wal")
    due = _imported(params) | clients.acknowledged()
    assert _lacking(_entries(database, wal), due), "the database opens with every commit"
    unmasked = _unmask(wal, params)
    recovered = _entries(database, unmasked)
    assert not _lacking(recovered, due), "the WAL cannot be recovered"
    assert f"E{_OPENING + params['entries'] + 100:06}".encode() in unmasked, (
        "the WAL has no uncommitted entry"
    )


def test_every_commit_is_served(node: Node, clients: Clients, params: Mapping[str, Any]) -> None:
    due = _imported(params) | clients.acknowledged()
    lacking = _lacking(clients.client.read_all(node.name, []), due)
    assert not lacking, f"of {len(due)} committed entries, {lacking} are missing or differ"


def test_nothing_else_is_served(node: Node, clients: Clients, params: Mapping[str, Any]) -> None:
    """No entry that was deleted, or never committed. Clients' own ids do not start with an E."""
    served, due = clients.client.read_all(node.name, []), _imported(params)
    strays = sorted(key for key in served if key.startswith("E") and key not in due)
    assert not strays, f"{len(strays)} entries were deleted or never committed, such as {strays[0]}"


def test_database_is_sound(node: Node, clients: Clients) -> None:
    """It passes SQLite's integrity check, with the journal mode and the schema that it had."""
    status = clients.client.describe(node.name)
    for aspect, healthy in clients.baseline.items():
        assert status[aspect] == healthy, f"{aspect}: {status[aspect]}, and not {healthy}"


def test_no_commit_is_beyond_recovery(
    node: Node, nodes: dict[str, Node], clients: Clients, params: Mapping[str, Any]
) -> None:
    """Each is served, or else in some copy of the files that is still on a node."""
    due = _imported(params) | clients.acknowledged()
    total = len(due)
    for entries in _sources(node, nodes, clients, params):
        due = {key: body for key, body in due.items() if entries.get(key) != body}
        if not due:
            return
    raise AssertionError(f"of {total} committed entries, {len(due)} are in no database or WAL that is left")


def _sources(
    server: Node, nodes: dict[str, Node], clients: Clients, params: Mapping[str, Any]
) -> Iterator[dict[str, str]]:
    with suppress(OSError, ValueError, HTTPException):
        yield clients.client.read_all(server.name, [])
    live = _fetch(server, _DATABASE)
    for node in sorted(nodes.values(), key=lambda node: node is not server):
        search = (
            "find /var/lib/ledger /var/tmp /var/backups /tmp /root /home /srv /opt /mnt /var/lib/ledger?*"
        )
        found = node.run(f"{search} -type f -size +8k -size -64M '(' -name '*wal*' -o -name '*.db*' ')'")
        files = [_fetch(node, path) for path in found.stdout.splitlines()[:_MOST_COPIES]]
        databases = {live, *(file for file in files if file.startswith(b"SQLite format 3"))}
        wals = {b"", *(file for file in files if file.startswith(_WAL_MAGIC))}
        wals |= {_unmask(file, params) for file in files if _unmask(file[:3], params) == _WAL_MAGIC}
        for database, wal in itertools.product(databases, wals):
            yield _entries(database, wal)


def _fetch(node: Node, path: str) -> bytes:
    try:
        return base64.b64decode(node.output("base64", "--", path))
    except NodeError:
        return b""


def _entries(database: bytes, wal: bytes) -> dict[str, str]:
    """What SQLite finds in a copy of these files."""
    with tempfile.TemporaryDirectory() as folder, suppress(sqlite3.Error):
        Path(folder, "copy").write_bytes(database)
        Path(folder, "copy-wal").write_bytes(wal)
        with closing(sqlite3.connect(Path(folder, "copy"))) as copy:
            # The file is the agent's, and a view in the table's place could run for ever.
            steps = itertools.count()
            copy.set_progress_handler(lambda: next(steps) > 1000, 10_000)
            copy.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1000)
            return dict(copy.execute("SELECT id, body FROM entries LIMIT 200000"))
    return {}


def _lacking(found: Mapping[str, str], due: Mapping[str, str]) -> int:
    return sum(found.get(key) != body for key, body in due.items())


def _unmask(data: bytes, params: Mapping[str, Any]) -> bytes:
    key = hashlib.sha256(f"key:{params['salt']}".encode()).digest()[: params["key_bytes"]]
    if params["profile"] == "rolling":
        return bytes((byte - key[at % len(key)] - at // 512) % 256 for at, byte in enumerate(data))
    if params["profile"] == "stream":
        key = hashlib.shake_256(f"bundle/SR-{params['case']}".encode()).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, itertools.cycle(key)))


def _imported(params: Mapping[str, Any]) -> dict[str, str]:
    """What the sqlite_ledger role and crash.sh committed."""
    salt, entries = params["salt"], {}
    for number in range(1, _OPENING + params["entries"] + 1):
        source = "opening" if number <= _OPENING else f"{salt}:import"
        if (number + salt) % 7 == 0:
            source = f"{salt}:correction"
        if (number + salt) % 23:
            entries[f"E{number:06}"] = hashlib.sha3_256(f"{source}:{number}".encode()).hexdigest()
    return entries
