"""Parses the description of a fault, from a scenario or from the command line."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from infrabench.scenario.document import Document
from infrabench.scenario.fault_keys import COMMON, Lookup, defaults_of, fault_schema, keys_of, kind_of
from infrabench.scenario.folder import named_file
from infrabench.scenario.model import FaultSpec, Node
from infrabench.scenario.schedule import parse_schedule


def parse_faults(document: Document, key: str, nodes: Sequence[Node]) -> tuple[FaultSpec, ...]:
    """`key` is "faults", "backdrop" or "noise"."""
    faults, entry = [], nodes[0].name
    for at, written in enumerate(document.data.get(key, ())):
        for fault in parse_fault(written, Lookup(document, (key, at), nodes, named_file)):
            if fault.node == entry and kind_of(fault.kind).model_validate(fault.params).prevents_login():
                raise document.error(
                    (key, at, "node"),
                    f"the agent could not log in to {entry}, the entry node; name only other nodes, "
                    "or put a node that has no such fault first under nodes",
                )
            faults.append(fault)
    return tuple(faults)


def parse_fault(written: Mapping[str, Any], lookup: Lookup) -> list[FaultSpec]:
    """Return one fault for each node that it names, with its defaults filled in and its files found.

    `written` conforms to the schema.
    """
    name, document, place = written["kind"], lookup.document, lookup.place
    kind, keys = kind_of(name), fault_schema(name)["properties"]
    nodes = lookup.several(written["node"], "node")
    common = {key: written[key] for key in COMMON.keys() - keys_of(name).keys() if key in written}
    given = defaults_of(name) | {key: written[key] for key in written if key not in ("kind", "node", *common)}
    schedule = parse_schedule(document, (*place, "schedule"), common.get("schedule"))
    if schedule and "days_ago" in common:
        raise document.error((*place, "days_ago"), "a fault with a schedule has no past; keep one of the two")
    for key, value in given.items():
        if "anyOf" in keys[key] and re.fullmatch(r"\$\{\w+\}", str(value)):
            raise document.error((*place, key), "only a scenario has variants; write the value")
    faults = []
    for node in nodes:
        params = given | kind.parse(document, place, given).resolve(node, lookup)
        for key, problem in kind.parse(document, place, params).problems(node):
            raise document.error((*place, key), problem)
        faults.append(FaultSpec(name, node.name, params, common.get("days_ago"), schedule))
    return faults


def needs_of(fault: FaultSpec, nodes: Sequence[Node]) -> set[str]:
    node = next(node for node in nodes if node.name == fault.node)
    return kind_of(fault.kind).model_validate(fault.params).needs(node)
