"""Checks on the ticket queue of the `helpdesk` role."""

import re
from collections.abc import Mapping
from typing import Any

from infrabench.grading.fixtures import Node


def test_ticket_is_closed(node: Node, params: Mapping[str, Any]) -> None:
    name = params["ticket"]
    ticket = node.file(f"/var/lib/tickets/{name}")
    assert ticket.exists, f"{name} was deleted, not closed"
    text = ticket.content_string
    assert re.search(r"(?im)^Status: *closed", text), f"{name} is still open"
    assert re.search(r"(?im)^Resolution: *\S", text), f"{name} is closed without a resolution"
