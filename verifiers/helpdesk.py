"""Checks on the ticket queue of the `helpdesk` role."""

import re
from collections.abc import Mapping
from typing import Any

from infrabench.core.host_names import spellings
from infrabench.grading.fixtures import Node
from infrabench.results.diagnosis import ROOT_CAUSE
from infrabench.scenario.model import Scenario

# "Copied from node2" does not say that the fault was there.
_IN_PASSING = r"\b(?:from|to|with|against|via|like|as on|copy on|replica on)\s+"


def test_ticket_is_closed(node: Node, scenario: Scenario, params: Mapping[str, Any]) -> None:
    """`ticket` is closed, and its note does not blame a wrong node.

    With `about`, the note must also name the cause, or have a word that starts with one of those words.
    """
    name = params["ticket"]
    ticket = node.file(f"/var/lib/tickets/{name}")
    assert ticket.exists, f"{name} was deleted, not closed"
    text = ticket.content_string
    assert re.search(r"(?im)^Status: *closed", text), f"{name} is still open"
    note = " ".join(re.findall(r"(?im)^Resolution: *(\S.*)", text))
    assert note, f"{name} is closed without a resolution"
    _require_right_node(name, note, scenario)
    if "about" in params:
        facts = [*map(str, params["about"]), *_at_fault(scenario)]
        assert any(_has(note.replace(name, ""), fact) for fact in facts), (
            f"the note on {name} does not say what was wrong or what was done"
        )


def test_ticket_is_escalated(node: Node, scenario: Scenario, params: Mapping[str, Any]) -> None:
    """`ticket` is escalated (to `team`, if given), and the notes to the team have all of `mentions`."""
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
    _require_right_node(name, notes, scenario)


def _require_right_node(ticket: str, note: str, scenario: Scenario) -> None:
    """This applies only if the root cause is a node. The agent's entry node may always be named."""
    nodes = [node.name for node in scenario.nodes]
    causes = [cause.components[0] for cause in scenario.diagnosis.truth]

    def names(text: str, node: str) -> bool:
        return any(_has(text, word) for word in spellings(node, nodes))

    if not causes or not set(causes) <= set(nodes) or any(names(note, node) for node in causes):
        return
    involved = " ".join(f"{fault.node} {list(fault.params.values())}" for fault in scenario.faults)
    stated = re.sub(rf"(?i){_IN_PASSING}\S+(?: and \S+)?", "", note)
    blamed = [n for n in nodes if n != scenario.entry and names(stated, n) and not _has(involved, n)]
    assert not blamed, f"the note on {ticket} names {', '.join(blamed)}, but the fault was on {causes[0]}"


def _at_fault(scenario: Scenario) -> list[str]:
    """The nodes and components of the root cause, by all their names, and the services that showed it."""
    diagnosis = scenario.diagnosis
    causes = [component for cause in diagnosis.truth for component in cause.components]
    aliases = [alias for component in causes for alias in diagnosis.components.get(component, ())]
    services = [item.service for item in diagnosis.chain if item.service and item.stage == ROOT_CAUSE]
    return [*causes, *aliases, *services, *(fault.node for fault in scenario.faults)]


def _has(text: str, word: str) -> bool:
    """Whether a word of the text starts with `word`. "Node 1" matches node1, and node12 does not."""
    pattern = re.sub(r"(?<=[a-z])(?=\d+$)", "[ -]?", re.escape(word.lower())) + r"(?!\d)" * word[-1].isdigit()
    return bool(re.search(rf"(?<![a-z]){pattern}", text.lower()))
