"""A YAML file read within limits, which remembers the line of every value."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from infrabench.core.errors import InputError
from infrabench.core.text import decode, runnable_script, shorten, with_unix_lines

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 32
MAX_VALUES = 20_000
MAX_CHARACTERS = 4 * MAX_BYTES

Place = tuple[str | int, ...]

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep; flatten it"
_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_SPACING = re.compile(r"^[ \xa0-]+|:\xa0+", re.MULTILINE)
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9_]{0,24})")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "yes": True, "false": False, "no": False, "null": None, "~": None, "": None}


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def read_script(path: Path) -> bytes:
    return runnable_script(read_bytes(path), path)


def read_yaml_text(path: Path) -> str:
    """Accept every encoding that YAML allows."""
    data = read_bytes(path)
    try:
        text: str = yaml.reader.Reader(data).prefix(len(data))
    except yaml.reader.ReaderError as error:
        decode(data, path)  # this reports the line if the encoding is wrong
        line = data.decode().count("\n", 0, error.position) + 1
        raise InputError(f"{path}:{line}: a control character; save the file as plain text") from None
    return with_unix_lines(text.removeprefix("\ufeff").removesuffix("\0"))


def read_bytes(path: Path) -> bytes:
    """A user's file, of at most `MAX_BYTES`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; make it readable") from None
    if len(data) > MAX_BYTES:
        line = data.count(b"\n") + 1
        raise InputError(f"{path}:{line}: the file passes the limit of 1 MB here; move bulk data to a role")
    return data


@dataclass(frozen=True)
class Document:
    path: Path
    data: Any
    lines: dict[Place, int] = field(repr=False)
    # The folders that it extends, the nearest first. Files that the scenario lacks are taken from there.
    bases: tuple[Path, ...] = ()
    # The scenario whose `problems/` it inherits.
    problems_from: Path | None = None

    def error(self, place: Place, problem: str) -> InputError:
        """An error at `place`, or at the nearest place above it that is in the file."""
        known = tuple(part.lower() if isinstance(part, str) else part for part in place)
        while known and known not in self.lines:
            known = known[:-1]
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
        prefix = f"{shorten(where, 120)}: " if where else ""
        return InputError(f"{self.path}:{self.lines.get(known, 1)}: {prefix}{problem}")


def read_document(path: Path, scalar: Callable[[str], Any] | None = None) -> Document:
    """`scalar` converts an unquoted value. The default is `typed`."""
    # Text copied from a web page is often indented with no-break spaces, which YAML takes for letters.
    text = _SPACING.sub(lambda match: match[0].replace("\xa0", " "), read_yaml_text(path))
    builder = _Builder(path, yaml.parse(text, Loader=_PARSER), scalar or typed)
    try:
        return Document(path, builder.document(), builder.lines)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting" in str(error.problem):  # the parser looks ahead, and may reach its own limit first
            raise InputError(f"{path}:{line}: {_TOO_DEEP}") from None
        raise InputError(
            f"{path}:{line}: not valid YAML: {error.problem}; indent with spaces, and put quotes around "
            "text that holds a colon, or a ${name} inside brackets or braces"
        ) from None
    except UnicodeError:  # from the percent escapes of a tag
        line = max(builder.lines.values(), default=1)
        raise InputError(f"{path}:{line}: not valid YAML; remove the tag that starts with '!'") from None


class _Builder:
    """Builds values from parser events, so that limits apply before an oversized value exists."""

    def __init__(self, path: Path, events: Iterator[yaml.Event], scalar: Callable[[str], Any]) -> None:
        self._scalar = scalar
        self._path = path
        self._events = events
        self._anchors: dict[str, Any] = {}
        self._values = 0
        self._characters = 0
        self.lines: dict[Place, int] = {}

    def document(self) -> Any:
        data, seen = None, False
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), ())
                if seen and value is not None:
                    raise self._error(event, "a second YAML document; keep one to a file")
                if value is not None:
                    data, seen = value, True
        return data

    def _error(self, event: yaml.Event, problem: str) -> InputError:
        return InputError(f"{self._path}:{_line(event)}: {problem}")

    def _count(self, event: yaml.Event, depth: int, text: object = "") -> None:
        self._values += 1
        self._characters += len(text) if isinstance(text, str) else 0
        if depth > MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise self._error(
                event, f"over {MAX_VALUES} values or 4 MB once aliases are expanded; use fewer aliases"
            )

    def _copy(self, event: yaml.Event, value: Any, depth: int) -> Any:
        self._count(event, depth, value)
        if isinstance(value, dict):
            return {self._copy(event, k, depth): self._copy(event, v, depth + 1) for k, v in value.items()}
        if isinstance(value, list):
            return [self._copy(event, item, depth + 1) for item in value]
        return value

    def _value(self, event: yaml.Event, place: Place) -> Any:
        self.lines.setdefault(place, _line(event))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"unknown alias *{event.anchor}; define it first, or quote the text")
            return self._copy(event, self._anchors[event.anchor], len(place))
        if tag := getattr(event, "tag", None):
            raise self._error(event, f"YAML tags such as {shorten(tag, 60)} are not supported; remove it")
        self._count(event, len(place), getattr(event, "value", ""))
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else self._scalar(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, (*place, len(value))))
        else:
            value = self._mapping(place)
        if anchor := getattr(event, "anchor", None):
            self._anchors[anchor] = value
        return value

    def _mapping(self, place: Place) -> dict[str, Any]:
        explicit: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        first_seen: dict[str, int] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be plain text; write a variant as ${name}, in quotes")
            key = event.value
            if key in explicit:
                raise self._error(
                    event, f"duplicate key {shorten(key, 60)!r} (first on line {first_seen[key]}); keep one"
                )
            first_seen[key] = self.lines[(*place, key.lower())] = _line(event)
            value = self._value(next(self._events), (*place, key.lower()))
            if key != "<<":
                explicit[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self._error(event, "'<<' merges mappings only; give it the alias of one")
                merged = source | merged
        return merged | explicit


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def typed(text: str) -> Any:
    """Convert an unquoted scalar to its type. `0644`, `22:30`, `off` and dates stay text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text.replace("_", ""))
    if _DECIMAL.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text
