"""Finding backends, tasks, agents, faults and devices through entry points. docs/plugins.md describes them.

The bundled ones are declared in pyproject.toml, in the same way as those of any other package.
"""

import functools
from typing import TYPE_CHECKING, Any, Literal

from infrabench.core.errors import HostError

if TYPE_CHECKING:
    from importlib.metadata import Distribution, EntryPoint

Group = Literal["backends", "tasks", "agents", "faults", "devices"]


def names(group: Group) -> list[str]:
    """The bundled plugins come first. Nothing is imported."""
    return list(_entry_points(group))


def load(group: Group, name: str) -> Any:
    """Import the plugin. `name` must be one of `names(group)`."""
    first, *others = _entry_points(group)[name]
    if others:
        packages = " and ".join(_package(entry) for entry in (first, *others))
        raise HostError(f"{packages} both add {name!r} to infrabench.{group}; uninstall one of them")
    try:
        return first.load()
    except Exception as error:
        raise HostError(
            f"the plugin {name!r} in infrabench.{group} cannot be loaded from {first.value}: {error!r}; "
            f"reinstall or uninstall {_package(first)}"
        ) from error


@functools.cache
def _entry_points(group: Group) -> "dict[str, list[EntryPoint]]":
    from importlib.metadata import entry_points  # it is slow to import, and some commands need no plugin

    found: dict[str, list[EntryPoint]] = {}
    if not (declared := entry_points(group=f"infrabench.{group}")):
        raise HostError("this version of infrabench is not installed; run `sudo scripts/setup`, or use pip")
    for entry in sorted(declared, key=lambda entry: _package(entry) != "infrabench"):
        found.setdefault(entry.name.lower(), []).append(entry)
    return found


def _package(entry: "EntryPoint") -> str:
    return _name_of(entry.dist) if entry.dist else entry.module


@functools.cache
def _name_of(package: "Distribution") -> str:
    """Each use of `name` parses the package's metadata again."""
    return package.name
