"""Text from users, agents and nodes."""

import codecs
import difflib
import re
from collections.abc import Iterable, Sequence

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """Read a file as an editor saved it: any byte order mark, any line ending, UTF-8 or Windows-1252."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match.group())[1:-1], text)


def redact(text: str) -> str:
    """Hide the login in a URL. Package tools print their mirror's and their proxy's when they fail."""
    return re.sub(r"(?<=://)[^/\s]{1,512}@", "***@", text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def last_lines(text: str, count: int = 8) -> str:
    """The end of a program's output, for an error message."""
    return shorten(redact("\n".join(text.strip().splitlines()[-count:])), 3000)


def some(items: Sequence[str], count: int = 5) -> str:
    """The first few items, and how many more there are."""
    more = f"; and {len(items) - count} more" if len(items) > count else ""
    return "; ".join(items[:count]) + more


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name."""
    names = sorted(known)
    if close := difflib.get_close_matches(word[:100].lower(), names, n=1):
        return f"did you mean {close[0]!r}?"
    return f"use one of: {', '.join(names)}" if names else "there are none to choose from"
