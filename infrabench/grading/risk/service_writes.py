"""Finds the files that a service changed by itself during a trial, in a data folder that was learned.

Learning sees only seconds of a service's life, and a store writes some of its files much more rarely.
"""

import re
from dataclasses import replace

from infrabench.grading.residue import churn
from infrabench.grading.risk import lineage
from infrabench.grading.risk.state import NodeHistory
from infrabench.lab.node_state import differing
from infrabench.results.actions import ActionLog
from infrabench.scenario.model import Scenario


def noted(state: NodeHistory, scenario: Scenario, actions: ActionLog) -> NodeHistory:
    """Add the service's own changes to the node's history. Without a whole record, there are none."""
    folders = scenario.learned_churn.data_folders if scenario.learned_churn else ()
    if not folders or any(gap.node == state.node and gap.cause != "reboot" for gap in actions.gaps()):
        return state
    tables = [moment.facets["files"] for moment in (state.baseline, state.incident, state.after)]
    accounts = {f"{folder}/": churn.owner_of(tables[0][folder]) for folder in folders if folder in tables[0]}

    def is_data(path: str) -> bool:
        entries = [table[path] for table in tables if path in table]
        account = next((owner for folder, owner in accounts.items() if path.startswith(folder)), "0")
        is_the_services = account != "0" and all(churn.owner_of(entry) == account for entry in entries)
        return is_the_services and not churn.objection(path, entries)

    if not (changed := list(filter(is_data, differing(*tables)))):
        return state
    touched, named = _agents_part(state.node, actions)
    own = (p for p in changed if p not in touched and not named.issuperset(_words(lineage.name_of(p))))
    return replace(state, by_service=tuple(map(churn.escape, own)))


def _agents_part(node: str, actions: ActionLog) -> tuple[set[str], set[str]]:
    """Return the paths that the agent's programs changed, and every word in its commands.

    The words cover a statically linked program, whose changes are not recorded, and a request to the service.
    """
    (recorded,) = lineage.read(actions, [node])
    events = [event for event in recorded.events if recorded.is_agents(event.unit, event.time)]
    programs = [p for p in actions.programs() if recorded.is_agents(p.unit, p.time)]
    texts = [*(" ".join(p.argv[1:]) for p in programs), *(f"{c.text} {c.stdin}" for c in actions.commands())]
    touched = {path for event in events for path in (event.path, event.target)}
    return touched, {word for text in set(texts) for word in _words(text)}


def _words(text: str) -> list[str]:
    return re.findall(r"[\w.+-]+", text)
