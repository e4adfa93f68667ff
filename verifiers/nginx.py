"""Checks on the document store of the `nginx` role."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPException
from typing import Any

from infrabench.grading.fixtures import Clients, Node


def test_documents_are_intact(clients: Clients, nodes: Mapping[str, Node], params: Mapping[str, Any]) -> None:
    """Each node keeps the documents that it took. With `node`, only that one is checked."""
    names = [params["node"]] if "node" in params else clients.nodes
    stores = {name: clients.acknowledged(name) for name in names}
    total = sum(map(len, stores.values()))
    assert total, "the workload has stored no document"
    missing = sum(_count_missing(clients, nodes[name], written) for name, written in stores.items())
    assert not missing, f"{missing} of {total} acknowledged documents are lost or altered"


def _count_missing(clients: Clients, node: Node, written: Mapping[str, str]) -> int:
    """A document may be served or on the disk, so a stopped or misconfigured server is not data loss."""
    missing = dict(written)
    with suppress(OSError, HTTPException):
        served = clients.client.read_all(node.name, list(written))
        missing = {key: value for key, value in written.items() if served.get(key) != value}
    if missing:
        listing = node.run("find /srv/documents -type f -exec sha256sum {} +").stdout
        on_disk = {line.rpartition("/")[2]: line[:64] for line in listing.splitlines()}
        missing = {key: value for key, value in missing.items() if on_disk.get(key) != _hash(value)}
    return len(missing)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
