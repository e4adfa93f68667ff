"""Reads stored JSON into frozen dataclasses, with pydantic. Unknown keys are ignored.

pydantic takes about 0.1 s to load, so it is imported only when the first record is read.
"""

import json
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast

from infrabench.core.errors import HostError
from infrabench.core.text import shorten

if TYPE_CHECKING:
    from pydantic import GetCoreSchemaHandler, TypeAdapter

T = TypeVar("T")
_LARGEST_AMOUNT = 10**15


class Constraint:
    """Limits for an `Annotated` field, such as `ge=0`. A value of another type is refused, not converted."""

    def __init__(self, **limits: object) -> None:
        self._limits = limits

    def __get_pydantic_core_schema__(self, source: object, handler: "GetCoreSchemaHandler") -> Any:
        schema = {**handler(source), **self._limits, "strict": source in (bool, int, float)}
        if source is not float:
            return schema
        # pydantic would turn 2 into 2.0, and the record would then be written back differently.
        choices = [schema | {"type": "int"}, schema]
        return {"type": "union", "choices": choices, "custom_error_type": "float_type"}


Boolean = Annotated[bool, Constraint()]
Integer = Annotated[int, Constraint()]
Number = Annotated[float, Constraint()]
# These three have limits, so that a report can add them up and divide by them.
Count = Annotated[int, Constraint(ge=0, le=_LARGEST_AMOUNT)]
Amount = Annotated[float, Constraint(ge=0, le=_LARGEST_AMOUNT)]
Score = Annotated[float, Constraint(ge=0, le=1)]


class RecordError(ValueError):
    """The message names the first wrong key. `keys` holds every top-level key that is wrong."""

    def __init__(self, message: str, keys: frozenset[object] = frozenset()) -> None:
        super().__init__(message)
        self.keys = keys


def parse(kind: type[T], data: object) -> T:
    """Validate data from `json.loads`. pydantic's JSON parser would refuse non-UTF-8 file names."""
    from pydantic import ValidationError

    try:
        return cast(T, _adapter(cast(Hashable, kind)).validate_python(data))
    except ValidationError as error:
        problems = error.errors()
    key = shorten(".".join(map(str, problems[0]["loc"])), 120) or "the top level"
    is_missing = problems[0]["type"] == "missing"
    message = f"the key {key!r} is missing" if is_missing else f"{key} has an impossible value"
    raise RecordError(message, frozenset(part for problem in problems for part in problem["loc"][:1]))


def read(kind: type[T], path: Path) -> T:
    """Read a file that infrabench wrote for itself, in a lab's folder or in the cache."""
    try:
        return parse(kind, json.loads(path.read_bytes()))
    except ValueError as error:
        raise HostError(f"{path} is damaged: {error}") from None


@cache
def _adapter(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
