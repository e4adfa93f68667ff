"""A fault that an operator types: a kind, a node, and KEY=VALUE words."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from infrabench import plugins
from infrabench.core.errors import InputError
from infrabench.core.text import shorten, suggest
from infrabench.scenario.document import Document, Place
from infrabench.scenario.fault_keys import COMMON, Lookup, keys_of
from infrabench.scenario.faults import parse_fault
from infrabench.scenario.model import FaultSpec, Node
from infrabench.scenario.schema import conform


class _Arguments(Document):
    def error(self, place: Place, problem: str) -> InputError:
        where = ".".join(part for part in place if isinstance(part, str))
        return InputError(f"{self.data['kind']}: {shorten(where, 120) + ': ' if where else ''}{problem}")


def parse(kind: str, node: str, words: Sequence[str], nodes: Sequence[Node]) -> list[FaultSpec]:
    """Return one fault for each node.

    A list is written with commas, and one entry of a mapping as KEY.NAME=VALUE.
    """
    if kind.lower() not in (kinds := plugins.names("faults")):
        raise InputError(f"unknown kind of fault {shorten(kind, 60)!r}; {suggest(kind, kinds)}")
    kind = kind.lower()
    keys = keys_of(kind)
    data: dict[str, Any] = {"kind": kind, "node": node.replace(",", " ").split() or node}
    for word in words:
        written, equals, value = word.partition("=")
        key, dot, name = written.partition(".")
        key = key.lower().replace("-", "_")
        if not equals or not key:
            raise InputError(f"{kind}: {shorten(word, 60)!r} is not a setting; write KEY=VALUE")
        if key in COMMON and key not in keys:
            raise InputError(
                f"{kind}: only a scenario has {key}; for a schedule, use --after, --for and --every"
            )
        is_mapping, is_list = (keys.get(key, {}).get("type") == word for word in ("object", "array"))
        if key in keys and is_mapping != bool(dot):
            form = f"{key}.NAME=VALUE" if is_mapping else f"{key}=VALUE"
            raise InputError(f"{kind}: {shorten(written, 60)}: write {form}")
        within, entry = (data.setdefault(key, {}), name) if is_mapping else (data, key)
        if entry in within:
            raise InputError(f"{kind}: {shorten(written, 60)} is given twice; keep one")
        within[entry] = value.replace(",", " ").split() if is_list else value
    document = conform(_Arguments(Path(), data, {}), "fault")
    return parse_fault(document.data, Lookup(document, (), nodes, _file))


def _file(document: Document, place: Place, name: str) -> Path:
    if not Path(name).is_file():
        raise document.error(place, f"no file {shorten(name, 100)!r}; check the path")
    return Path(name)
