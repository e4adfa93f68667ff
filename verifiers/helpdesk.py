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


def test_ticket_is_escalated(node: Node, params: Mapping[str, Any]) -> None:
    """It waits for `team`, if given, and the notes to that team have each phrase in `mentions`."""
    name, team = params["ticket"], params.get("team")
    ticket = node.file(f"/var/lib/tickets/{name}")
    assert ticket.exists, f"{name} was deleted, not escalated"
    text = ticket.content_string
    status = re.search(r"(?im)^Status: *(\w+)", text)
    assert status, f"{name} has no status"
    assert status[1].lower() == "escalated", f"{name} is {status[1]}, not escalated"
    escalations = re.findall(r"(?im)^Escalation: *([\w-]+): *(\S.*)", text)
    assert escalations, f"{name} is escalated without a note"
    notes = " ".join(note for to, note in escalations if team in (None, to.lower())).lower()
    assert notes, f"{name} went to {escalations[-1][0]}, not to {team}"
    missing = [phrase for phrase in params.get("mentions", []) if str(phrase).lower() not in notes]
    assert not missing, f"the escalation of {name} does not mention {', '.join(map(str, missing))}"
