"""The model, tokens and cost that a `cmd:` or `external` agent reports. No score depends on them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from infrabench.agents import kept_folder
from infrabench.agents.agent import AgentContext
from infrabench.core.credentials import mask
from infrabench.core.text import printable, shorten, suggest
from infrabench.results.transcript import Tokens, Transcript

FILE = "usage.json"

_LARGEST_FILE = 64 << 10
_LONGEST_NAME = 200
_MOST_TOKENS, _MOST_DOLLARS = 10**12, 10**6


@dataclass(frozen=True)
class ReportedUsage:
    """The totals of one trial. `input_tokens` includes the two counts of the cache."""

    model: str | None = None
    agent_version: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None

    def add_to(self, transcript: Transcript, secrets: Sequence[str]) -> None:
        names = (name and printable(mask(name, secrets)) for name in (self.model, self.agent_version))
        transcript.model, transcript.version = names
        if "/" in (self.model or ""):  # LiteLLM writes PROVIDER/MODEL
            transcript.provider = str(transcript.model).partition("/")[0]
        counts = (self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens)
        # `spend` would add a step, and would price the totals as one long request.
        transcript.tokens = None if self.input_tokens is None else Tokens.of(*counts)
        transcript.cost_usd = self.cost_usd


def parse(data: object) -> ReportedUsage:
    """A mistake raises `ValueError`, with a message for the agent's author."""
    if not isinstance(data, dict):
        raise ValueError('it is not a JSON object; write it like {"input_tokens": 900, "output_tokens": 40}')
    known = [field.name for field in fields(ReportedUsage)]
    for key in data:
        if key not in known:
            raise ValueError(f"the key {key[:40]!r} is not known; {suggest(key, known)}")
    usage = ReportedUsage(**{key: _checked(key, value) for key, value in data.items() if value is not None})
    cached = (usage.cache_read_tokens or 0) + (usage.cache_write_tokens or 0)
    if (usage.input_tokens is None) != (usage.output_tokens is None):
        raise ValueError("it has only one of input_tokens and output_tokens; give both")
    if cached > (usage.input_tokens or 0):
        raise ValueError("the cache's tokens exceed input_tokens; count them in input_tokens too")
    return usage


def _checked(key: str, value: Any) -> Any:
    if key in ("model", "agent_version"):
        if isinstance(value, str) and 0 < len(value) <= _LONGEST_NAME and "\n" not in value:
            return value
        wanted = f"one line of text, of up to {_LONGEST_NAME} characters"
    elif key == "cost_usd":
        if type(value) in (int, float) and 0 <= value <= _MOST_DOLLARS:
            return value
        wanted = f"a number of dollars from 0 to {_MOST_DOLLARS}, without quotes"
    else:
        if type(value) in (int, float) and 0 <= value <= _MOST_TOKENS and value == int(value):
            return int(value)
        wanted = f"a whole number from 0 to {_MOST_TOKENS}, without quotes"
    raise ValueError(f"{key} is {shorten(json.dumps(value), 40)}; write {wanted}")


def read_file(context: AgentContext) -> None:
    """Read the saved copy of the agent's file, if it has written one. A mistake only leaves a note."""
    path, problem = context.logs / kept_folder.SAVED_AS / FILE, ""
    if not path.is_file():
        return
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ValueError(f"it is larger than {_LARGEST_FILE >> 10} kB; write only the totals")
        parse(json.loads(path.read_bytes())).add_to(context.transcript, ())
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno} is not JSON: {error.msg}; write one JSON object"
    except (UnicodeDecodeError, RecursionError):
        problem = "it is not JSON in UTF-8; write one JSON object"
    except ValueError as error:
        problem = str(error)
    if problem:
        context.events.note(f"${kept_folder.VARIABLE}/{FILE} is ignored: {problem}")
