"""Reads task.toml within size limits, and returns its values with their types checked."""

import difflib
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from infrabench.core.errors import InputError
from infrabench.core.text import shorten, suggest
from infrabench.scenario.document import MAX_DEPTH, MAX_VALUES, Document, Place, read_text

_TEXT = r""""(?>(?:[^"\\\n]|\\.)*)"|'[^'\n]*+\'"""
_TOKEN = re.compile(
    rf"""(?P<long>\"\"\"(?:[^\\]|\\.)*?(?:"{{3,5}}|\Z)|'''.*?(?:'{{3,5}}|\Z))|\#[^\n]*|{_TEXT}|[\w-]+|\S|\n""",
    re.DOTALL,
)
_BARE_VERSION = re.compile(r"(?im)^([ \t]*(?:schema_)?version[ \t]*=[ \t]*)(v?\d[\w.+-]*)")
_INDENT = re.compile(r"^[ \xa0]+|(?<==)\xa0|\xa0(?==)", re.MULTILINE)
_SIZE = re.compile(r"(\d{1,12}(?:\.\d+)?) ?(?:([kmgt])i?b?)?", re.IGNORECASE)
_MEGABYTES = {"k": 1 / 1024, "m": 1, "g": 1024, "t": 1024**2}
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


def read_toml(path: Path) -> "Table":
    text = _INDENT.sub(lambda match: " " * len(match[0]), read_text(path))
    text = _BARE_VERSION.sub(r'\1"\2"', text)  # quote it: 1.0.0 is invalid TOML, and 1.10 is not 1.1
    lines = _lines(path, text)
    try:
        data = tomllib.loads(text)
    except ValueError as error:
        problem, _, place = str(error).partition(" (at ")
        line = found[1] if (found := re.match(r"line (\d+)", place)) else text.rstrip().count("\n") + 1
        raise InputError(
            f"{path}:{line}: not valid TOML: {shorten(problem, 200)}; write each key once, as key = value, "
            "with straight quotes around text"
        ) from None
    return Table(Document(path, data, lines), (), data)


def _lines(path: Path, text: str) -> dict[Place, int]:
    """Return the line number of each table and key. Also enforce the limits, before the slower parser."""
    lines: dict[Place, int] = {}
    repeats: dict[Place, int] = {}
    table: Place = ()
    words: list[str] = []
    line, depth, in_value = 1, 0, False
    for count, match in enumerate(_TOKEN.finditer(text)):
        token = match[0]
        depth += (token in "[{") - (token in "]}")
        if depth > MAX_DEPTH or len(words) > 2 * MAX_DEPTH:
            raise InputError(f"{path}:{line}: nested more than {MAX_DEPTH} levels deep; flatten it")
        if count > 5 * MAX_VALUES:
            raise InputError(f"{path}:{line}: over {5 * MAX_VALUES} words and symbols; shorten the file")
        key = tuple(word.strip("\"'").lower() for word in words if word not in ".[")
        if token == "\n" and depth <= 0:
            words, in_value = [], False
        elif in_value:
            pass
        elif token == "=":
            for length in range(len(key)):
                lines.setdefault((*table, *key[: length + 1]), line)
            words, in_value = [], True
        elif token == "]":
            repeats[key] = repeats.get(key, -1) + 1
            table, in_value = (*key, repeats[key]) if words[:2] == ["[", "["] else key, True
            for length in range(len(table)):
                lines.setdefault(table[: length + 1], line)
        else:
            words.append(token)
        line += token.count("\n")
    return lines


class Table:
    """A table with case-insensitive keys. It tracks the keys that were read, to report the unused ones."""

    def __init__(self, document: Document, place: Place, values: Mapping[str, Any]) -> None:
        self.document = document
        self.place = place
        self._values = {key.lower(): value for key, value in values.items()}
        self._asked: set[str] = set()
        self._children: dict[Place, Table] = {}
        if len(self._values) < len(values):
            raise document.error(place, "a key appears twice, in different letter case; keep one")

    def __bool__(self) -> bool:
        return bool(self._values)

    def error(self, key: str, problem: str) -> InputError:
        return self.document.error((*self.place, key), problem)

    def get(self, key: str) -> Any:
        self._asked.add(key)
        return self._values.get(key)

    def ignore(self, *keys: str) -> None:
        self._asked.update(keys)

    def unused(self) -> Iterator[tuple["Table", str, Any]]:
        yield from ((self, key, value) for key, value in self._values.items() if key not in self._asked)
        for child in self._children.values():
            yield from child.unused()

    def closest_key(self, key: str) -> str | None:
        """Return the known key of which `key` is probably a misspelling."""
        absent = self._asked - self._values.keys()
        return next(iter(difflib.get_close_matches(key[:100], absent, n=1, cutoff=0.8)), None)

    def table(self, key: str) -> "Table":
        return self._child((key,), {} if (value := self.get(key)) is None else value)

    def tables(self, key: str) -> list["Table"]:
        if not isinstance(value := self.get(key) or [], list):
            raise self._wrong(key, f"a [[{'.'.join(map(str, (*self.place, key)))}]] table for each")
        return [self._child((key, at), item) for at, item in enumerate(value)]

    def items(self, key: str) -> list["Table | str"]:
        """Read a list in which each item is text or a table."""
        if not isinstance(value := self.get(key) or [], list):
            raise self._wrong(key, "a list")
        return [
            item if isinstance(item, str) else self._child((key, at), item) for at, item in enumerate(value)
        ]

    def text(self, key: str, default: str = "") -> str:
        if (value := self.get(key)) is None:
            return default
        if isinstance(value, dict | list | bool) or "\0" in str(value):
            raise self._wrong(key, "text, in quotes")
        return str(value).strip()

    def choice(self, key: str, choices: tuple[str, ...]) -> str:
        word = self._filled(key).lower().replace("_", "-")
        if word and word not in choices:
            raise self.error(key, f"{shorten(word, 60)!r} is not supported; {suggest(word, choices)}")
        return word

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.get(key) or []
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise self._wrong(key, 'a list of text, such as ["a", "b"]')
        return tuple(item.strip() for item in items)

    def flag(self, key: str) -> bool | None:
        if (value := self.get(key)) is not None and str(value).lower() not in _FLAGS:
            raise self._wrong(key, "true or false")
        return _FLAGS.get(str(value).lower())

    def number(self, key: str, default: float, most: float = 7 * 86400, zero: bool = False) -> float:
        if (value := self.get(key)) is None:
            return default
        with suppress(ValueError, TypeError, OverflowError):
            if not isinstance(value, bool) and (0 < float(value) <= most or (zero and float(value) == 0)):
                return float(value)
        raise self._wrong(key, f"a number above 0, and at most {most:g}")

    def megabytes(self, name: str, default: int) -> int:
        """Read a size, given as `NAME_mb = 2048` or as `NAME = "2G"`."""
        sizes = set()
        for key in (name, f"{name}_mb"):
            if written := self._filled(key):
                match = _SIZE.fullmatch(written)
                if not match or not float(match[1]):
                    raise self._wrong(key, 'a size, such as 2048 or "2G"')
                sizes.add(math.ceil(float(match[1]) * _MEGABYTES[(match[2] or "m").lower()]))
        if len(sizes) > 1:
            raise self.error(name, f"it differs from {name}_mb; keep one of them")
        return sizes.pop() if sizes else default

    def _filled(self, key: str) -> str:
        """Read text, and refuse an empty value, so that it is not mistaken for the default."""
        if not (text := self.text(key)) and key in self._values:
            raise self.error(key, "it has no value; set it, or remove it")
        return text

    def _child(self, place: Place, value: object) -> "Table":
        if not isinstance(value, dict):
            raise self.document.error((*self.place, *place), f"found {_shown(value)}; write a table")
        if place not in self._children:
            self._children[place] = Table(self.document, (*self.place, *place), value)
        return self._children[place]

    def _wrong(self, key: str, wanted: str) -> InputError:
        return self.error(key, f"found {_shown(self._values[key])}; write {wanted}")


def _shown(value: object) -> str:
    return shorten(repr(value), 60)
