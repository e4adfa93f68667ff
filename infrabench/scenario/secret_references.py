"""`${secret.NAME}` in a scenario. It is replaced only when a lab exists to provide the value."""

import re
from collections.abc import Callable
from typing import TypeVar

from infrabench.core.values import map_text

_T = TypeVar("_T")

NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,62}")
_REFERENCE = re.compile(rf"\$(\$?)\{{secret\.({NAME.pattern})\}}")
# This also matches mistyped references. Left as text, one would become a password that everybody knows.
_ATTEMPT = re.compile(r"(?<!\$)\$\{ ?secrets?(?:\.|: ?[a-z])(?:\$\{\w+\}|[^}])*\}?", re.IGNORECASE)
# The keys whose values go to a node's files, a client, a fault or a check.
_KEYS = ("stack", "workload", "faults", "backdrop", "noise", "symptoms", "checks")


def problem_with(text: str, key: str) -> str:
    """Return the error in the references of a value under the top-level `key`, or ""."""
    for attempt in _ATTEMPT.findall(text):
        if not _REFERENCE.fullmatch(re.sub(r"\$\{\w+\}", "variant", attempt)):
            return "write a secret as ${secret.NAME}, with letters, digits, '_' and '-' in its name"
        if key not in _KEYS:
            return f"{key} cannot hold a secret; use it in one of: {', '.join(_KEYS)}"
    return ""


def filled(value: _T, secret: Callable[[str], str]) -> _T:
    """Replace the references at every depth. `$${secret.NAME}` gives the literal text."""

    def fill(match: re.Match[str]) -> str:
        return match[0][1:] if match[1] else secret(match[2])

    return map_text(value, lambda text: _REFERENCE.sub(fill, text))
