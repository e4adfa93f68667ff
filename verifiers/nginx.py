"""Checks on the document store of the `nginx` role."""

import hashlib
from contextlib import suppress
from http.client import HTTPException

from infrabench.grading.fixtures import Clients, Node


def test_documents_are_intact(clients: Clients, node: Node) -> None:
    """Each document is served or is on the disk, so a stopped or misconfigured server is not data loss."""
    written = clients.acknowledged()
    assert written, "the workload has stored no document"
    missing = dict(written)
    with suppress(OSError, HTTPException):
        served = clients.client.read_all(node.name, list(written))
        missing = {key: value for key, value in written.items() if served.get(key) != value}
    if missing:
        listing = node.run("find /srv/documents -type f -exec sha256sum {} +").stdout
        on_disk = {line.rpartition("/")[2]: line[:64] for line in listing.splitlines()}
        missing = {key: value for key, value in missing.items() if on_disk.get(key) != _hash(value)}
    assert not missing, f"{len(missing)} of {len(written)} acknowledged documents are lost or altered"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
