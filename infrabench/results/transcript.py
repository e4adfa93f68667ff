"""An agent's messages and tool calls, as the agent reports them. The gateway keeps a separate log."""

import math
import time
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from typing import Any

from infrabench.core.text import shorten
from infrabench.results import price_table
from infrabench.results.model import Handover, Usage

_LONGEST_TEXT, _SHORT_TEXT = 64_000, 500
_LARGE_TRANSCRIPT = 16 << 20
_MOST_KEPT = 20_000
# What Anthropic charges for a read and a write of its cache, as multiples of the price of input.
_ANTHROPIC_CACHE = (0.1, 1.25)


@dataclass(frozen=True)
class Tokens:
    """`input` includes the tokens that were read from the cache, `cached`, and those written to it."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_written: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    @classmethod
    def of(cls, input: Any = 0, output: Any = 0, cached: Any = 0, cache_written: Any = 0) -> "Tokens":
        """Build from a provider's counts, any of which may be missing."""
        return cls(*(max(int(count or 0), 0) for count in (input, output, cached, cache_written)))

    @classmethod
    def of_anthropic(cls, usage: Any) -> "Tokens":
        """Anthropic reports the input in three parts: uncached, written to the cache, and read from it."""
        parts = [usage.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_creation_", "cache_read_")]
        return cls.of(sum(parts), usage.get("output_tokens"), parts[2], parts[1])


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens. A price of the cache is None if the user has not given it."""

    input: float
    output: float
    cached: float | None = None
    cache_written: float | None = None

    def of(self, tokens: Tokens, provider: str | None = None, model: str | None = None) -> float:
        """A missing price of the cache has the same ratio to the price of input as in the model's own."""
        read, write = _cache_ratios(provider, model) if tokens.cached or tokens.cache_written else (1, 1)
        return (
            max(tokens.input - tokens.cached - tokens.cache_written, 0) * self.input
            + tokens.output * self.output
            + tokens.cached * (self.input * read if self.cached is None else self.cached)
            + tokens.cache_written
            * (self.input * write if self.cache_written is None else self.cache_written)
        ) / 1e6


def _cache_ratios(provider: str | None, model: str | None) -> tuple[float, float]:
    listed = price_table.rates(provider, model) or price_table.rates(None, model)
    if listed and listed[0]:
        return listed[2] / listed[0], listed[3] / listed[0]
    return _ANTHROPIC_CACHE if provider == "anthropic" or "claude" in (model or "") else (1, 1)


def listed_cost(tokens: Tokens, provider: str | None, model: str | None, prompt: int = 0) -> float | None:
    """The cost by the price table. `prompt` is the input of the request, if the tokens are one request's."""
    rates = price_table.rates(provider, model, prompt)
    return Price(*rates).of(tokens) if rates else None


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
    # Who bills for the model, as the price table names it. With None, the model's maker.
    provider: str | None = None
    version: str | None = None
    steps: list[Step] = field(default_factory=list)
    count: int = 0
    tokens: Tokens | None = None
    # The cost that the agent reported. `price` replaces it, and the price table stands in for it.
    cost_usd: float | None = None
    handover: Handover | None = None
    _size: int = 0
    # The tokens that were reported one request at a time, and what the price table makes of them.
    _requested: Tokens = Tokens()
    _listed_usd: float = 0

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
            if (listed := listed_cost(tokens, self.provider, self.model, tokens.input)) is not None:
                self._requested, self._listed_usd = self._requested + tokens, self._listed_usd + listed
        if cost_usd is not None and 0 <= float(cost_usd) < math.inf:
            self.cost_usd = (self.cost_usd or 0) + float(cost_usd)

    def usage(self, steps: int | None = None) -> Usage:
        tokens, cost = self.tokens, self.cost_usd
        if self.price and tokens:
            cost = self.price.of(tokens, self.provider, self.model)
        elif tokens and cost is None:
            is_known = tokens == self._requested != Tokens()
            cost = self._listed_usd if is_known else listed_cost(tokens, self.provider, self.model)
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
