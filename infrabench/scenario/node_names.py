"""The names of a scenario's nodes, and the ways in which other keys refer to nodes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from infrabench.core.host_names import is_number
from infrabench.scenario.document import Document, Place

# Each node's name -> its groups.
Groups = Mapping[str, Sequence[str]]

_LONGEST = 64  # the kernel's limit for a host name
_LABEL = re.compile(r"[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?")
_RESERVED = {
    "localhost": "every machine calls itself that",
    "ip6-localhost": "every machine calls itself that",
    "all": "that is the group of every node",
    "ungrouped": "Ansible has a group of that name",
    "image": "that is the machine on which roles install their software",
}


def with_valid_names(document: Document) -> Document:
    """A name keeps its letter case, because Ansible's `hosts` and `host_vars` depend on it."""
    specs = document.data["nodes"]
    groups = {group.lower() for spec in specs for group in spec.get("groups", ())}
    names: list[str] = []
    for at, spec in enumerate(specs):
        name = spec["name"]
        if problem := _wrong_form(name) or _clash(name.lower(), names, groups):
            raise document.error(("nodes", at, "name"), f"cannot use {name[:80]!r}: {problem}")
        # Bundled roles have defaults such as node0, which a scenario may write in any letter case.
        names.append(name.lower() if re.fullmatch(r"(?i)node\d+", name) else name)
    nodes = [spec | {"name": name} for spec, name in zip(specs, names, strict=True)]
    return replace(document, data=document.data | {"nodes": nodes})


def _wrong_form(name: str) -> str | None:
    labels = name.split(".")
    if len(name) > _LONGEST:
        return f"Linux allows {_LONGEST} characters in a host name; shorten it, or leave out the domain"
    if not all(map(_LABEL.fullmatch, labels)):
        return "write a host name of letters, digits, hyphens and dots, such as db-01 or db-01.example.com"
    if is_number(labels[-1]):
        return "programs would read it as an address; write a host name, such as db-01"
    return None


def _clash(name: str, earlier: Sequence[str], groups: set[str]) -> str | None:
    short = name.partition(".")[0]
    if reason := _RESERVED.get(name) or (short.endswith("localhost") and _RESERVED.get(short)):
        return f"{reason}; choose another name"
    if any(word.endswith(("-mgmt", "-bmc")) for word in (name, short)):
        return "NODE-mgmt and NODE-bmc are the other addresses of a node; choose another ending"
    if name in groups:
        return "a group has the same name; rename the node or the group"
    for other in earlier:
        if name == other.lower():
            return "an earlier node has the same name; give each node its own"
        if name.startswith(f"{other.lower()}.") or other.lower().startswith(f"{name}."):
            return f"it and {other} are one name, with and without a domain; rename one of them"
    return None


def groups_in(document: Document) -> Groups:
    return {spec["name"]: spec.get("groups", ()) for spec in document.data["nodes"]}


def one_node(document: Document, place: Place, name: object, nodes: Groups) -> str:
    known = {node.lower(): node for node in nodes}
    if str(name).lower() not in known:
        raise document.error(place, f"unknown node {str(name)[:80]!r}; use one of: {', '.join(nodes)}")
    return known[str(name).lower()]


def several_nodes(document: Document, place: Place, written: object, nodes: Groups) -> tuple[str, ...]:
    """`written` is a node, a group or `all`, or a list of those."""
    if isinstance(written, list | tuple):
        if not written:
            raise document.error(place, "no node is listed; name one, or leave the key out")
        found = (several_nodes(document, (*place, at), item, nodes) for at, item in enumerate(written))
        return tuple(dict.fromkeys(node for names in found for node in names))
    word = str(written).lower()
    chosen = tuple(node for node, groups in nodes.items() if word in map(str.lower, (node, *groups, "all")))
    if not chosen:
        known = dict.fromkeys([*nodes, *(group for groups in nodes.values() for group in groups), "all"])
        raise document.error(place, f"unknown node {str(written)[:80]!r}; use one of: {', '.join(known)}")
    return chosen
