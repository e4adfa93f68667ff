"""The part of a kind of fault that validation uses. `infrabench.faults.fault.Fault` adds the rest."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from infrabench.scenario.document import Document, Place
from infrabench.scenario.keys import Keys, plugin, schema_of
from infrabench.scenario.model import Node
from infrabench.scenario.node_names import Groups, one_node, several_nodes

_NODE = {
    "type": ["string", "array"],
    "minLength": 1,
    "items": {"type": "string"},
    "minItems": 1,
    "description": "What to break: a node, a group, all, or a list of those.",
}

# Every kind has these keys, unless it has a key of its own with the same name.
COMMON = {
    "if": {"$ref": "#/$defs/condition"},
    "schedule": {"$ref": "#/$defs/schedule"},
    "days_ago": {
        "description": "With `history`: the age of the files that it changes, and of its log lines.",
        "anyOf": [{"type": "number", "exclusiveMinimum": 0, "maximum": 60}, {"$ref": "#/$defs/variant"}],
    },
}


@dataclass(frozen=True)
class Lookup:
    """Finds the nodes and files that a fault's keys name. An error points at the key."""

    document: Document
    place: Place
    nodes: Sequence[Node]
    find_file: Callable[[Document, Place, str], Path]

    def node(self, name: str, *key: str | int) -> Node:
        found = one_node(self.document, (*self.place, *key), name, self._groups)
        return next(node for node in self.nodes if node.name == found)

    def several(self, names: str | Sequence[str], *key: str | int) -> list[Node]:
        """Each name is a node, a group or `all`."""
        known = {node.name: node for node in self.nodes}
        return [
            known[name] for name in several_nodes(self.document, (*self.place, *key), names, self._groups)
        ]

    @property
    def _groups(self) -> Groups:
        return {node.name: node.groups for node in self.nodes}

    def file(self, name: str, key: str) -> Path:
        return self.find_file(self.document, (*self.place, key), name)


class FaultKeys(Keys):
    # Whether the fault turns its node off.
    stops_node: ClassVar[bool] = False
    # What a user can do instead of changing to a backend that meets `needs`, such as "use a volume".
    alternative: ClassVar[str] = ""

    def resolve(self, node: Node, lookup: Lookup) -> dict[str, Any]:
        """Return new values for the keys that name nodes or files."""
        return {}

    def problems(self, node: Node) -> Iterable[tuple[str, str]]:
        """Check what the schema cannot. Yield each wrong key, with the problem and its remedy."""
        return ()

    def prevents_login(self) -> bool:
        """Whether the node will refuse SSH. A scenario cannot have such a fault on the entry node."""
        return self.stops_node

    def needs(self, node: Node) -> set[str]:
        """Return what the backend must provide. The scenario does not have to list it under `needs`."""
        return set()


def kind_of(name: str) -> type[FaultKeys]:
    return plugin("faults", name, FaultKeys)


def keys_of(name: str) -> dict[str, dict[str, Any]]:
    """The schema of each key, except `kind` and `node`."""
    return dict(schema_of(kind_of(name))["properties"])


def defaults_of(name: str) -> dict[str, Any]:
    return {key: schema["default"] for key, schema in keys_of(name).items() if "default" in schema}


def fault_schema(name: str) -> dict[str, Any]:
    """The schema of one item of `faults`."""
    schema = _with_variants(schema_of(kind_of(name)))
    return schema | {
        "required": ["node", *schema.get("required", ())],
        "properties": {"kind": {"const": name}, "node": _NODE, **COMMON, **schema["properties"]},
    }


def _with_variants(schema: dict[str, Any]) -> dict[str, Any]:
    """Also accept `${name}` for each value that cannot be free text."""
    if schema.keys() & {"enum", "pattern", "anyOf"} or schema.get("type") in ("integer", "number", "boolean"):
        about = {key: schema[key] for key in ("description", "default") if key in schema}
        return about | {"anyOf": [schema, {"$ref": "#/$defs/variant"}]}
    inner = {
        key: _with_variants(schema[key])
        for key in ("items", "additionalProperties")
        if isinstance(schema.get(key), dict)
    }
    if "properties" in schema:
        inner["properties"] = {key: _with_variants(value) for key, value in schema["properties"].items()}
    return schema | inner
