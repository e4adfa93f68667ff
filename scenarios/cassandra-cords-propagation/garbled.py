"""Reads at consistency ALL, in which one damaged replica always shows. The table has no read repair."""

from collections.abc import Mapping
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Clients


def test_orders_read_back_garbled(clients: Clients, params: Mapping[str, Any]) -> None:
    """A symptom: exactly `rows` of them."""
    wrong = _wrong(clients)
    assert len(wrong) == params["rows"], f"{len(wrong)} orders read back wrong"


def test_orders_read_back_as_saved(clients: Clients) -> None:
    wrong = _wrong(clients)
    assert not wrong, f"{len(wrong)} orders are garbled or gone: {summarize(wrong)}"


def _wrong(clients: Clients) -> list[str]:
    saved = clients.acknowledged()
    assert saved, "the workload has written nothing"
    rows = clients.client.read_everywhere(clients.nodes[0], clients.client.table)
    read = {row.id: row.payload for row in rows}
    return sorted(key for key, value in saved.items() if read.get(key) != value)
