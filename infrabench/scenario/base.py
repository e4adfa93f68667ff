"""A scenario that `extends` a bundled base."""

from dataclasses import replace
from typing import Any

from infrabench.core import paths
from infrabench.core.text import shorten, suggest
from infrabench.scenario.document import Document, Place, read_document
from infrabench.scenario.schema import respelled


def extended(written: Document) -> Document:
    """The base with the scenario laid over it. An error in what the base gave points at `extends`."""
    if not isinstance(written.data, dict) or "extends" not in map(str.lower, written.data):
        return written
    own = respelled(written)
    if (name := own.data.pop("extends", None)) is None:
        return own
    bases = {path.parent.name: path for path in paths.BASES.glob("*/base.yaml")}
    if not isinstance(name, str) or name not in bases:
        raise own.error(("extends",), f"no base {shorten(repr(name), 60)}; {suggest(str(name), bases)}")
    lines = dict(own.lines)

    def merge(below: Any, above: Any, place: Place) -> Any:
        if isinstance(below, dict) and isinstance(above, dict):
            for key in below.keys() - above.keys():
                lines[(*place, key)] = own.lines["extends",]
            return below | {key: merge(below.get(key), value, (*place, key)) for key, value in above.items()}
        if not (isinstance(below, list) and isinstance(above, list)):
            return above
        items, origins = _joined(below, above)
        depth = len(place)
        inside = {at: lines.pop(at) for at in list(lines) if at[:depth] == place and at[depth:]}
        lines.update({(*place, at): own.lines["extends",] for at in range(len(items))})
        lines.update(
            {
                (*place, origins[at[depth]], *at[depth + 1 :]): inside[at]
                for at in inside
                if at[depth] in origins
            }
        )
        return items

    data = merge(read_document(bases[name]).data, own.data, ())
    return replace(own, data=data, lines=lines, base=bases[name].parent)


def _joined(below: list[Any], above: list[Any]) -> tuple[list[Any], dict[str | int, int]]:
    """An item takes the place of the one with its name, or else goes last. Also returns where each went."""
    items = list(below)
    free = {_identity(item): at for at, item in enumerate(below) if _identity(item)}
    origins: dict[str | int, int] = {}
    for at, item in enumerate(above):
        origins[at] = free.pop(_identity(item), len(items))
        items[origins[at] : origins[at] + 1] = [item]
    return items, origins


def _identity(item: object) -> str:
    name = item.get("name") if isinstance(item, dict) else item
    return name if isinstance(name, str) else ""
