"""A scenario's Ansible roles, and what they declare about themselves."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from infrabench.core import paths
from infrabench.core.errors import InputError
from infrabench.core.files import files_under
from infrabench.core.text import suggest
from infrabench.scenario.document import Document, Place, read_document
from infrabench.scenario.folder import find, named_file
from infrabench.scenario.model import FACETS, STEPS, Role, Stack
from infrabench.scenario.schema import conform

_BUNDLED = paths.PLAYBOOKS / "roles"
_VOLUMES = paths.PLAYBOOKS / "internal/volumes"
_MENTION = re.compile(r"(?:\b(?:role|name):|^[ \t]*-)[ \t]*[\"']?([\w-]+)", re.MULTILINE)


def node_named(document: Document, place: Place, name: object) -> str:
    known = [node["name"] for node in document.data["nodes"]]
    if str(name).lower() not in known:
        raise document.error(place, f"unknown node {str(name)[:60]!r}; use one of: {', '.join(known)}")
    return str(name).lower()


def nodes_named(document: Document, place: Place, names: Sequence[str] | None) -> tuple[str, ...]:
    """The nodes listed at `place`, or all of them."""
    if names is None:
        return tuple(node["name"] for node in document.data["nodes"])
    if not names:
        raise document.error(place, "no node is listed; name one, or leave the key out")
    return tuple(dict.fromkeys(node_named(document, (*place, at), name) for at, name in enumerate(names)))


def parse_stack(document: Document) -> Stack:
    local = find(document.path.parent, "roles")
    search_path: tuple[Path, ...] = (local.resolve(), _BUNDLED) if local and local.is_dir() else (_BUNDLED,)
    available = _available(search_path)
    roles = []
    for at, entry in enumerate(document.data["stack"]["roles"]):
        place: Place = ("stack", "roles", at)
        spec = entry if isinstance(entry, dict) else {"role": entry}
        if not (folder := available.get(spec["role"].lower())):
            remedy = f"add roles/{spec['role']}/, or {suggest(spec['role'], available)}"
            raise document.error(place, f"unknown role {spec['role']!r}; {remedy}")
        role = Role(folder.name, folder, nodes_named(document, (*place, "nodes"), spec.get("nodes")))
        if not any(role.has(step) for step in STEPS):
            raise document.error(place, f"{folder} has no step; add tasks/install.yml or tasks/configure.yml")
        roles.append(role)
    sources = _sources(roles, available)
    if owners := tuple(node["name"] for node in document.data["nodes"] if node.get("volumes")):
        roles.insert(0, Role(_VOLUMES.name, _VOLUMES, owners))
        sources.append(_VOLUMES)
        search_path += (_VOLUMES.parent,)
    variables = document.data["stack"].get("vars", {})
    return Stack(tuple(roles), variables, tuple(sorted(sources)), search_path, _runbooks(document, sources))


def bundled_stack(name: str, nodes: Sequence[str]) -> Stack:
    """For `--stack`: one role, on every node."""
    available = _available([_BUNDLED])
    roles = {key: Role(folder.name, folder, tuple(nodes)) for key, folder in available.items()}
    roles = {key: role for key, role in roles.items() if role.has("install")}
    if name not in roles:
        raise InputError(f"--stack: there is no {name[:60]!r}; {suggest(name, roles)}")
    return Stack((roles[name],), {}, tuple(sorted(_sources([roles[name]], available))), (_BUNDLED,))


def _available(search_path: Sequence[Path]) -> dict[str, Path]:
    return {
        folder.name.lower(): folder
        for parent in reversed(search_path)
        for folder in parent.iterdir()
        if folder.is_dir()
    }


def _sources(roles: Sequence[Role], available: Mapping[str, Path]) -> list[Path]:
    sources = list(dict.fromkeys(role.folder for role in roles))
    for source in sources:  # grows as roles name others
        sources.extend({available[n]: 0 for n in _mentions(source) if n in available}.keys() - set(sources))
    return sources


def _runbooks(document: Document, sources: Sequence[Path]) -> Path | None:
    if _BUNDLED / "runbooks" not in sources:
        return None
    folder = find(document.path.parent, "runbooks") or (document.base and find(document.base, "runbooks"))
    if not folder or not folder.is_dir():
        raise document.error(("stack", "roles"), "the runbooks role has nothing to publish; add runbooks/")
    return folder.resolve()


def client_file(document: Document) -> Path:
    name = document.data["workload"]["client"]
    place = ("workload", "client")
    if name.lower().endswith(".py"):
        return named_file(document, place, name)
    clients = {path.parent.name: path for path in _BUNDLED.glob("*/client.py")}
    if name.lower() not in clients:
        raise document.error(
            place, f"unknown client {name[:60]!r}; name a .py file, or {suggest(name, clients)}"
        )
    return clients[name.lower()]


def declared_state(stack: Stack) -> Iterator[dict[str, Any]]:
    """Each role's `meta/state.yml`: its ordinary churn, and the programs that checks trust."""
    for folder in stack.sources:
        if path := find(folder, "meta/state.yml"):
            yield conform(read_document(path), "state").data


def churn_of(stack: Stack) -> dict[str, tuple[str, ...]]:
    declared = [state.get("churn", {}) for state in declared_state(stack)]
    return {
        facet: tuple(pattern for churn in declared for pattern in churn.get(facet, ())) for facet in FACETS
    }


def _mentions(role: Path) -> Iterator[str]:
    """Yield the names of roles that this role may include. A false match only causes an extra rebuild."""
    for file in files_under(role):
        if file.suffix in (".yml", ".yaml"):
            text = file.read_text("utf-8-sig", "replace")
            if re.search(r"include_role|import_role|^dependencies:", text, re.MULTILINE):
                yield from (name.lower() for name in _MENTION.findall(text))
