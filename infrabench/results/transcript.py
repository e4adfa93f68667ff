"""An agent's messages and tool calls, as the agent reports them. The gateway keeps a separate log."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from infrabench.core.text import shorten
from infrabench.results.model import Handover, Usage

_LONGEST_TEXT, _SHORT_TEXT = 64_000, 500
_LARGE_TRANSCRIPT = 16 << 20
_MOST_KEPT = 20_000


@dataclass(frozen=True)
class Tokens:
    """`input` includes `cached`."""

    input: int = 0
    output: int = 0
    cached: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(self.input + other.input, self.output + other.output, self.cached + other.cached)

    @classmethod
    def of(cls, input: Any = 0, output: Any = 0, cached: Any = 0) -> "Tokens":
        """Build from a provider's counts, any of which may be missing."""
        return cls(*(max(int(count or 0), 0) for count in (input, output, cached)))

    @classmethod
    def of_anthropic(cls, usage: Any) -> "Tokens":
        """Anthropic reports the input in three parts: uncached, written to the cache, and read from it."""
        parts = [usage.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_creation_", "cache_read_")]
        return cls.of(sum(parts), usage.get("output_tokens"), parts[2])


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens."""

    input: float
    output: float
    cached: float

    def of(self, tokens: Tokens) -> float:
        fresh = tokens.input - tokens.cached
        return (fresh * self.input + tokens.cached * self.cached + tokens.output * self.output) / 1e6


@dataclass
class Call:
    id: str
    name: str
    arguments: Mapping[str, Any]
    result: str | None = None


@dataclass
class Step:
    time: float
    message: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    tokens: Tokens | None = None


@dataclass
class Transcript:
    """Filled in while the agent works. Once the transcript is large, new texts are cut shorter."""

    price: Price | None = None
    prompt: str = ""
    model: str | None = None
    version: str | None = None
    steps: list[Step] = field(default_factory=list)
    count: int = 0
    tokens: Tokens | None = None
    # The cost that the agent reported. `usage` computes the cost from `price` instead, if that is set.
    cost_usd: float | None = None
    handover: Handover | None = None
    _size: int = 0

    def begin(self) -> Step:
        self.count += 1
        if len(self.steps) < _MOST_KEPT:
            self.steps.append(Step(time.time()))
        return self.steps[-1]

    @property
    def last(self) -> Step:
        return self.steps[-1] if self.steps else self.begin()

    def say(self, text: object, reasoning: bool = False) -> None:
        if reasoning:
            self.last.reasoning = self._limited(self.last.reasoning + str(text), self.last.reasoning)
        else:
            self.last.message = self._limited(self.last.message + str(text), self.last.message)

    def call(self, id: object, name: object, arguments: object) -> None:
        given = arguments if isinstance(arguments, dict) else {"input": arguments}
        if len(self._limited(written := str(given))) < len(written):
            given = {"input": shorten(written, _SHORT_TEXT)}
        if len(self.last.calls) < _MOST_KEPT:
            self.last.calls.append(Call(shorten(str(id), 200), shorten(str(name), 200), given))

    def answer(self, id: object, result: object) -> None:
        calls = (call for step in reversed(self.steps[-50:]) for call in step.calls)
        if call := next((call for call in calls if call.id == str(id) and call.result is None), None):
            call.result = self._limited(str(result))

    def spend(self, tokens: Tokens | None, cost_usd: Any = None) -> None:
        """Add tokens to the last step, and add the tokens and the cost to the totals."""
        if tokens:
            self.last.tokens = tokens + (self.last.tokens or Tokens())
            self.tokens = tokens + (self.tokens or Tokens())
        if cost_usd is not None and 0 <= float(cost_usd) < math.inf:
            self.cost_usd = (self.cost_usd or 0) + float(cost_usd)

    def usage(self, steps: int | None = None) -> Usage:
        tokens, cost = self.tokens, self.cost_usd
        if self.price and tokens:
            cost = self.price.of(tokens)
        return Usage(
            self.count if steps is None else steps,
            tokens.input if tokens else None,
            tokens.output if tokens else None,
            None if cost is None else round(cost, 6),
        )

    def _limited(self, text: str, counted: str = "") -> str:
        kept = shorten(text, _LONGEST_TEXT if self._size < _LARGE_TRANSCRIPT else _SHORT_TEXT)
        self._size += len(kept) - len(counted)
        return kept
