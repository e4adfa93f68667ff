"""Checks on the document store of the `nginx` role."""

import hashlib

from infrabench.core.errors import NodeError
from infrabench.grading.fixtures import Clients, Node


def test_documents_are_intact(clients: Clients, node: Node) -> None:
    """Through nginx, or from the disk while it serves nobody: a stopped server has lost nothing."""
    written = {key: _hash(value) for key, value in clients.acknowledged().items()}
    assert written, "the workload has stored no document"
    try:
        stored = {
            key: _hash(value) for key, value in clients.client.read_all(node.name, list(written)).items()
        }
    except OSError:
        try:
            listing = node.output("find", "/srv/documents", "-type", "f", "-exec", "sha256sum", "{}", "+")
        except NodeError as error:
            raise AssertionError(
                f"none of {len(written)} acknowledged documents can be read: {error}"
            ) from None
        stored = {line.rpartition("/")[2]: line[:64] for line in listing.splitlines()}
    damaged = sum(stored.get(key) != value for key, value in written.items())
    assert not damaged, f"{damaged} of {len(written)} acknowledged documents are lost or altered"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
