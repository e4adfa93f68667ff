"""Transforms nested values: mappings, lists, tuples and dataclasses."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

T = TypeVar("T")


def map_text(value: T, change: Callable[[str], str]) -> T:
    """Return a copy in which `change` is applied to every string, at any depth. Keys are not changed."""
    copy: Any = value
    if isinstance(value, str):
        copy = change(value)
    elif isinstance(value, Mapping):
        copy = {key: map_text(item, change) for key, item in value.items()}
    elif isinstance(value, list):
        copy = [map_text(item, change) for item in value]
    elif isinstance(value, tuple):
        copy = tuple(map_text(item, change) for item in value)
    elif is_dataclass(copy) and not isinstance(copy, type):
        copy = replace(
            copy, **{f.name: map_text(getattr(copy, f.name), change) for f in fields(copy) if f.init}
        )
    return cast("T", copy)
