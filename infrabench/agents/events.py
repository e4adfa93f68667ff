"""What a `Session` and the built-in loop report about their work, and how that becomes a transcript."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from infrabench.core.credentials import mask
from infrabench.core.values import map_text
from infrabench.results.model import Handover
from infrabench.results.transcript import Tokens, Transcript


@dataclass(frozen=True)
class ModelRequest:
    """The agent has begun to wait for its model."""


@dataclass(frozen=True)
class ProviderWait:
    """The agent begins to wait for this long, and will then send its request again."""

    seconds: float
    reason: str


@dataclass(frozen=True)
class Notice:
    """Something that the user must know in order to read the result."""

    text: str


@dataclass(frozen=True)
class ModelReply:
    message: str
    tokens: Tokens | None = None
    cost_usd: float | None = None
    reasoning: str = ""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # A JSON value, or the model's own text if that is not valid JSON.
    arguments: object


@dataclass(frozen=True)
class ToolResult:
    id: str
    text: str


@dataclass(frozen=True)
class Stopped:
    ending: Literal["crashed", "limit-reached", "refused", "cut-off", "provider-failed"]
    detail: str


AgentEvent = ModelRequest | ProviderWait | Notice | ModelReply | ToolCall | ToolResult | Handover | Stopped


class Stop(BaseException):
    """Ends the agent. It is not an `Exception`, which the agent might catch."""

    def __init__(self, event: Stopped) -> None:
        self.event = event


class TranscriptWriter:
    def __init__(self, transcript: Transcript, secrets: Sequence[str] = ()) -> None:
        self.transcript = transcript
        # Until the agent reports a reply of its model, each tool call counts as a step.
        self.has_replies = False
        self._mask = partial(mask, secrets=secrets)

    def add(self, event: AgentEvent) -> AgentEvent:
        """Returns the event with its secrets masked."""
        transcript, event = self.transcript, map_text(event, self._mask)
        match event:
            case ModelReply():
                self.has_replies = True
                transcript.begin()
                transcript.say(event.message)
                transcript.say(event.reasoning, reasoning=True)
                transcript.spend(event.tokens, event.cost_usd)
            case ToolCall():
                if not self.has_replies:
                    transcript.begin()
                transcript.call(event.id, event.name, event.arguments)
            case ToolResult():
                transcript.answer(event.id, event.text)
            case Handover():
                transcript.handover = event
        return event
