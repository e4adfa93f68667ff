"""What the loop needs of a model API."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from infrabench.agents.api import ProviderError
from infrabench.agents.events import Stop, Stopped, ToolCall
from infrabench.core.text import shorten
from infrabench.results.transcript import Tokens

# With the SDKs' back-off, which honours Retry-After, about 50 s of outage are sat out.
RETRIES = 8
REQUEST_S = 600
# For servers that ask for none.
NO_KEY = "none"

_TOO_LONG = re.compile(r"context.{0,20}(length|window|size|limit)|prompt is too long", re.IGNORECASE)
_BAD_CALL = re.compile(r"tool_use_failed|(pars\w+|invalid) .{0,20}tool.call", re.IGNORECASE)


class Malformed(Exception):
    """The server itself refused the tool call that its model made."""


@dataclass(frozen=True)
class Reply:
    text: str
    calls: Sequence[ToolCall]
    tokens: Tokens | None
    reasoning: str = ""


class Chat(Protocol):
    """A conversation, which keeps its own history."""

    def tell(self, text: str) -> None: ...

    def answer(self, results: Sequence[tuple[str, str]]) -> None:
        """Each call's id, and its result."""

    def ask(self) -> Reply: ...


def sendable(messages: Sequence[object]) -> Any:
    """A model may write half of a surrogate pair, or NaN, which the SDKs refuse to send back."""
    text = json.dumps(messages, ensure_ascii=False).encode(errors="replace")
    return json.loads(text, parse_constant=str)


def blame(error: Exception) -> BaseException:
    """Whose failure a refused request is."""
    message = shorten(f"{type(error).__name__}: {error}", 500)
    if getattr(error, "status_code", None) in (400, 413, 500):
        if _TOO_LONG.search(str(error)):
            return Stop(Stopped("limit-reached", "the model's context window"))
        if _BAD_CALL.search(str(error)):
            return Malformed(message)
    return ProviderError(message)
