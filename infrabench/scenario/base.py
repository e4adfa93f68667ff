"""A scenario that `extends` a bundled base."""

from dataclasses import replace
from typing import Any

from infrabench.core import paths
from infrabench.core.text import shorten, suggest
from infrabench.scenario.document import Document, Place, read_document
from infrabench.scenario.schema import respelled


def extended(written: Document) -> Document:
    """Merge the scenario over its base. An error in a value from the base points at `extends`."""
    if not isinstance(written.data, dict) or "extends" not in map(str.lower, written.data):
        return written
    scenario = respelled(written)
    if (name := scenario.data.pop("extends", None)) is None:
        return scenario
    bases = {path.parent.name: path for path in paths.BASES.glob("*/base.yaml")}
    if not isinstance(name, str) or name not in bases:
        raise scenario.error(("extends",), f"no base {shorten(repr(name), 60)}; {suggest(str(name), bases)}")
    lines = dict(scenario.lines)

    def merge(base: Any, override: Any, place: Place) -> Any:
        if isinstance(base, dict) and isinstance(override, dict):
            for key in base.keys() - override.keys():
                lines[(*place, key)] = scenario.lines["extends",]
            return base | {key: merge(base.get(key), value, (*place, key)) for key, value in override.items()}
        if not (isinstance(base, list) and isinstance(override, list)):
            return override
        items, origins = _joined(base, override)
        depth = len(place)
        inside = {at: lines.pop(at) for at in list(lines) if at[:depth] == place and at[depth:]}
        lines.update({(*place, at): scenario.lines["extends",] for at in range(len(items))})
        lines.update(
            {
                (*place, origins[at[depth]], *at[depth + 1 :]): inside[at]
                for at in inside
                if at[depth] in origins
            }
        )
        return items

    data = merge(read_document(bases[name]).data, scenario.data, ())
    return replace(scenario, data=data, lines=lines, base=bases[name].parent)


def _joined(base: list[Any], override: list[Any]) -> tuple[list[Any], dict[str | int, int]]:
    """An item replaces the one with the same name, or is appended. Also return each item's new index."""
    items = list(base)
    free = {_identity(item): at for at, item in enumerate(base) if _identity(item)}
    origins: dict[str | int, int] = {}
    for at, item in enumerate(override):
        origins[at] = free.pop(_identity(item), len(items))
        items[origins[at] : origins[at] + 1] = [item]
    return items, origins


def _identity(item: object) -> str:
    name = item.get("name") if isinstance(item, dict) else item
    return name if isinstance(name, str) else ""
