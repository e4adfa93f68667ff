"""Parses the description of a fault, from a scenario or from the command line."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from infrabench.scenario.document import Document
from infrabench.scenario.fault_keys import Lookup, defaults_of, fault_schema, kind_of
from infrabench.scenario.folder import named_file
from infrabench.scenario.model import FaultSpec, Node


def parse_faults(document: Document, key: str, nodes: Sequence[Node]) -> tuple[FaultSpec, ...]:
    """`key` is "faults", "backdrop" or "noise"."""
    faults = []
    for at, written in enumerate(document.data.get(key, ())):
        fault = parse_fault(written, Lookup(document, (key, at), nodes, named_file))
        if key == "faults" and fault.node == "node0" and len(nodes) > 1:
            raise document.error((key, at, "node"), "node0 is the agent's entry node; break another node")
        if kind_of(fault.kind).stops_node and fault.node == "node0":
            raise document.error((key, at, "node"), "the agent cannot log in if node0 is off; use another")
        faults.append(fault)
    return tuple(faults)


def parse_fault(written: Mapping[str, Any], lookup: Lookup) -> FaultSpec:
    """`written` conforms to the schema. In the result, defaults are filled in and files are found."""
    name, document, place = written["kind"], lookup.document, lookup.place
    kind, node, keys = kind_of(name), lookup.node(written["node"], "node"), fault_schema(name)["properties"]
    params = defaults_of(name) | {key: written[key] for key in written if key not in ("kind", "node")}
    for key, value in params.items():
        if "anyOf" in keys[key] and re.fullmatch(r"\$\{\w+\}", str(value)):
            raise document.error((*place, key), "only a scenario has variants; write the value")
    params |= kind.parse(document, place, params).resolve(node, lookup)
    for key, problem in kind.parse(document, place, params).problems(node):
        raise document.error((*place, key), problem)
    return FaultSpec(name, node.name, params)


def needs_of(fault: FaultSpec, nodes: Sequence[Node]) -> set[str]:
    node = next(node for node in nodes if node.name == fault.node)
    return kind_of(fault.kind).model_validate(fault.params).needs(node)
