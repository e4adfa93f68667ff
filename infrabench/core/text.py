"""Decodes, cleans and shortens text from users, agents and nodes."""

import codecs
import difflib
import re
from collections.abc import Iterable, Sequence

from infrabench.core.errors import InputError

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_NOT_UTF8 = "not UTF-8 text; save the file as UTF-8"


def decode(data: bytes, file: object) -> str:
    """Decode UTF-8, with any line ending and an optional byte order mark. Errors name `file`."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{file}:{line}: the byte 0x{error.object[error.start]:02x} is {_NOT_UTF8}"
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{file}:{line}: the byte 0x00 is not text; save the file as UTF-8 plain text")
    return with_unix_lines(text)


def with_unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def unix_script(script: bytes) -> bytes:
    """Remove the byte order mark and the CRLF of a Windows editor. All other bytes are kept."""
    if script.startswith(_WIDE_MARKS):
        return script
    if b"\n" not in script:
        script = script.replace(b"\r", b"\n")  # otherwise the whole script would be one comment
    # An occasional CRLF is kept: a script may hold binary data, or a deliberate carriage return.
    if script.partition(b"\n")[0].endswith(b"\r") or 2 * script.count(b"\r\n") >= script.count(b"\n"):
        script = script.replace(b"\r\n", b"\n")
    return script.removeprefix(codecs.BOM_UTF8)


def runnable_script(script: bytes, file: object) -> bytes:
    """Like `unix_script`, but refuse UTF-16 and UTF-32. Use it for a script that infrabench starts."""
    if script.startswith(_WIDE_MARKS) or b"\0" in script[:2]:
        raise InputError(f"{file}:1: no shell can run UTF-16 or UTF-32; save the file as UTF-8")
    return unix_script(script)


def printable(text: str) -> str:
    """Escape the characters that would control a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match.group())[1:-1], text)


def redact(text: str) -> str:
    """Hide the credentials in a URL. Package managers print their mirror and proxy URLs when they fail."""
    return re.sub(r"(?<=://)[^/\s]{1,512}@", "***@", text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def last_lines(text: str, count: int = 8) -> str:
    """Return the end of a program's output, for an error message."""
    return shorten(redact("\n".join(text.strip().splitlines()[-count:])), 3000)


def summarize(items: Sequence[str], count: int = 5) -> str:
    """Join the first few items, and say how many more there are."""
    more = f"; and {len(items) - count} more" if len(items) > count else ""
    return "; ".join(items[:count]) + more


def suggest(word: str, known: Iterable[str]) -> str:
    """Suggest a replacement for an unknown name, for an error message."""
    names = sorted(known)
    if close := difflib.get_close_matches(word[:100].lower(), names, n=1):
        return f"did you mean {close[0]!r}?"
    return f"use one of: {', '.join(names)}" if names else "there are none to choose from"


# The name that users' checks import.
some = summarize
