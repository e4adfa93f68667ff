"""A scenario that `extends` a bundled scenario or a bundled base."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from infrabench.core import paths
from infrabench.core.text import shorten, suggest
from infrabench.scenario.catalog import bundled
from infrabench.scenario.document import Document, Place, read_document
from infrabench.scenario.folder import find, scenario_file
from infrabench.scenario.schema import respelled

# The next three apply to a scenario. A base has no incident, and is only added to.
_NOT_INHERITED = ("name", "title")
# These describe its faults, so they would be wrong for other faults.
_OF_THE_FAULTS = ("faults", "truth", "evidence", "hints", "debrief", "sources")
# A value at such a place is replaced, and not merged. `*` is any key.
_REPLACED = (
    *((key,) for key in (*_OF_THE_FAULTS, "symptoms")),
    *(("variants", "*"), ("controls", "*"), ("workload", "nodes")),
    *(("workload", "with", "*"), ("stack", "vars", "*")),
)


def extended(written: Document, chain: tuple[Path, ...] = ()) -> Document:
    """Merge the scenario over what it extends. An error in an inherited value points at `extends`.

    `chain` has the files that extend this one.
    """
    if not isinstance(written.data, dict) or not {"extends", "without"} & {*map(str.lower, written.data)}:
        return written
    scenario = respelled(written)
    unwanted = scenario.data.pop("without", [])
    if (name := scenario.data.pop("extends", None)) is None:
        if unwanted:
            raise scenario.error(("without",), "nothing is inherited; add extends, or remove this key")
        return scenario
    file, chain = _file_of(scenario, name), (*chain, written.path.resolve())
    if file.resolve() in chain:
        cycle = " extends ".join(path.parent.name for path in (*chain, file))
        raise scenario.error(("extends",), f"a cycle: {cycle}; extend another scenario")
    parent, is_base = extended(read_document(file), chain), file.is_relative_to(paths.BASES)
    had_faults = "faults" in parent.data
    inherited = _without(scenario, unwanted, parent.data)
    has_new_faults = not is_base and bool(
        "faults" in scenario.data
        or find(written.path.parent, "problems")
        or had_faults != ("faults" in inherited)
    )
    for key in () if is_base else (*_NOT_INHERITED, *_OF_THE_FAULTS * has_new_faults):
        inherited.pop(key, None)
    merger = _Merger(scenario, is_base)
    return replace(
        scenario,
        data=merger.merge(inherited, scenario.data, ()),
        lines=merger.lines,
        bases=(file.parent, *parent.bases),
        problems_from=None if is_base or has_new_faults else parent.problems_from or file.parent,
    )


def _file_of(scenario: Document, name: object) -> Path:
    known = {path.parent.name: path for path in paths.BASES.glob("*/base.yaml")}
    known |= {key: file for key, folder in bundled().items() if (file := scenario_file(folder))}
    if not isinstance(name, str) or name not in known:
        problem = f"no bundled scenario or base {shorten(repr(name), 60)}; {suggest(str(name), known)}"
        raise scenario.error(("extends",), problem)
    return known[name]


def _without(scenario: Document, unwanted: object, inherited: dict[str, Any]) -> dict[str, Any]:
    """Remove each path, such as `controls.NAME` or `checks.NAME`."""
    if not isinstance(unwanted, list) or not all(isinstance(path, str) for path in unwanted):
        raise scenario.error(("without",), "write a list, such as [backdrop, controls.NAME]")
    for at, path in enumerate(unwanted):
        value, rest = inherited, path.lower()
        while True:
            keys = _keys(value)
            word, _, deeper = (rest, "", "") if rest in keys else rest.partition(".")  # a name may have dots
            if word not in keys:
                remedy = suggest(word, keys) if keys else "leave out the whole key above it"
                raise scenario.error(("without", at), f"{shorten(word, 60)!r} is not inherited; {remedy}")
            if not deeper:
                del value[keys[word]]
                break
            value, rest = value[keys[word]], deeper
    return inherited


def _keys(value: object) -> dict[str, Any]:
    """The key or index of each part of the value that has a name, by that name."""
    if isinstance(value, list):
        return {
            name.lower(): at for at, item in enumerate(value) if (name := _identity(item, "name", "role"))
        }
    return {key.lower(): key for key in value} if isinstance(value, dict) else {}


class _Merger:
    def __init__(self, scenario: Document, is_base: bool) -> None:
        self.lines = dict(scenario.lines)
        self._replaced = () if is_base else _REPLACED
        self._naming_keys = ("name",) if is_base else ("name", "role")

    def merge(self, base: Any, override: Any, place: Place) -> Any:
        if place in self._replaced or (*place[:-1], "*") in self._replaced:
            return override
        lines = self.lines
        if isinstance(base, dict) and isinstance(override, dict):
            for key in base.keys() - override.keys():
                lines[(*place, key)] = lines["extends",]
            return base | {key: self.merge(base.get(key), v, (*place, key)) for key, v in override.items()}
        if not (isinstance(base, list) and isinstance(override, list)):
            return override
        items, origins = self._joined(base, override)
        depth = len(place)
        inside = {at: lines.pop(at) for at in list(lines) if at[:depth] == place and at[depth:]}
        lines.update({(*place, at): lines["extends",] for at in range(len(items))})
        lines.update(
            {
                (*place, origins[at[depth]], *at[depth + 1 :]): inside[at]
                for at in inside
                if at[depth] in origins
            }
        )
        return items

    def _joined(self, base: list[Any], override: list[Any]) -> tuple[list[Any], dict[str | int, int]]:
        """An item replaces the one with the same name, or is appended. Also return each item's new index."""
        items = list(base)
        free = {name: at for at, item in enumerate(base) if (name := _identity(item, *self._naming_keys))}
        origins: dict[str | int, int] = {}
        for at, item in enumerate(override):
            origins[at] = free.pop(_identity(item, *self._naming_keys), len(items))
            items[origins[at] : origins[at] + 1] = [item]
        return items, origins


def _identity(item: object, *keys: str) -> str:
    name = next((item[key] for key in keys if key in item), "") if isinstance(item, dict) else item
    if isinstance(item, dict) and isinstance(name, str):
        return name.lower()
    return name if isinstance(name, str) else ""
