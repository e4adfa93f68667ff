"""A conversation with a model. Each reply goes back to the provider as it came, with its reasoning."""

import asyncio
import json
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_ai import messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from infrabench.agents.events import ModelReply, Stopped, ToolCall
from infrabench.agents.llm import failures, models
from infrabench.agents.llm.failures import Failure
from infrabench.agents.llm.providers import PROVIDERS, ModelChoice
from infrabench.core.values import map_text
from infrabench.results.transcript import Tokens

_FIRST_DELAY_S, _LONGEST_DELAY_S = 1, 60


@dataclass(frozen=True)
class Retries:
    # For each request.
    count: int
    # The sum of all waits in the conversation.
    seconds: float
    # Waits for that many seconds. It also gets the provider's words.
    wait: Callable[[float, str], object]


@dataclass(frozen=True)
class Turn:
    reply: ModelReply
    calls: Sequence[ToolCall] = ()
    # If this is set, the calls must not run.
    ending: Stopped | None = None
    # Why the server itself refused its model's tool call.
    mistake: str = ""


class Conversation:
    def __init__(
        self, choice: ModelChoice, system: str, tools: Sequence[dict[str, Any]], retries: Retries
    ) -> None:
        self._choice = choice
        self._models = models.candidates(choice)
        self._retries = retries
        self._waited = 0.0
        self._tools = ModelRequestParameters(
            function_tools=[
                ToolDefinition(
                    name=tool["name"],
                    description=tool["description"],
                    parameters_json_schema=tool["parameters"],
                    strict=False,
                )
                for tool in tools
            ]
        )
        self._history: list[messages.ModelMessage] = []
        self._unsent: list[messages.ModelRequestPart] = [messages.SystemPromptPart(system)]
        # The SDKs keep their connections in one event loop.
        self._runner = asyncio.Runner()

    @property
    def model(self) -> Model:
        return self._models[0]

    def tell(self, text: str) -> None:
        self._unsent.append(messages.UserPromptPart(_encodable(text)))

    def answer(self, call: ToolCall, result: str) -> None:
        self._unsent.append(messages.ToolReturnPart(call.name, _encodable(result) or "(no output)", call.id))

    def ask(self) -> Turn:
        """Raises `Failure` if there is no reply."""
        history = [*self._history, messages.ModelRequest(list(self._unsent))]
        try:
            response = self._request_with_retries(history)
        except Failure as failure:
            if failure.kind != "malformed":
                raise
            return Turn(ModelReply(f"[{failure.message}]"), mistake=failure.message)
        del self._models[1:]
        calls = [_read_call(part) for part in response.tool_calls]
        response.parts = [map_text(part, _encodable) for part in response.parts]
        if calls or (response.text or "").strip():  # providers refuse a history with an empty turn
            self._history, self._unsent = [*history, response], []
        used = response.usage
        tokens = Tokens.of(
            used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens
        )
        reply = ModelReply(
            response.text or "",
            tokens if tokens != Tokens() else None,
            (response.provider_details or {}).get("cost"),  # OpenRouter says what it has billed
            response.thinking or "",
        )
        mistake = "The provider could not read the tool call." * failures.has_malformed_call(response)
        return Turn(reply, calls, failures.ending(response, self._is_limited_by_window(tokens)), mistake)

    def _is_limited_by_window(self, tokens: Tokens) -> bool:
        """A local server has no limit on a reply but the context window, unless the request sets one."""
        choice, window = self._choice, self.model.context_window
        is_local = not PROVIDERS[choice.provider].priced_as
        if is_local and tokens.output < choice.options.get("max_output_tokens", float("inf")):
            return True
        return bool(window and tokens.input + tokens.output >= window)

    def _request_with_retries(self, history: list[messages.ModelMessage]) -> messages.ModelResponse:
        retries = 0
        while True:
            try:
                return self._request_on_some_api(history)
            except Failure as failure:
                backoff = min(_FIRST_DELAY_S * 2**retries, _LONGEST_DELAY_S) * random.uniform(0.75, 1)
                delay = failure.retry_after or backoff
                is_spent = retries == self._retries.count or self._waited + delay > self._retries.seconds
                if failure.kind != "outage" or is_spent:
                    raise
                retries, self._waited = retries + 1, self._waited + delay
                self._retries.wait(delay, failure.message)

    def _request_on_some_api(self, history: list[messages.ModelMessage]) -> messages.ModelResponse:
        try:
            return self._request(history)
        except Failure as failure:
            if not (failure.wants_another_api and self._models[1:]):
                raise
            first = failure
        del self._models[0]
        try:
            return self._request(history)
        except Failure as failure:
            if failure.status == 404 and failure.message != first.message:
                failure.message = f"{first.message}; and on the other API, {failure.message}"
            raise

    def _request(self, history: list[messages.ModelMessage]) -> messages.ModelResponse:
        request = model_request(
            self.model,
            history,
            model_settings=models.settings(self._choice),
            model_request_parameters=self._tools,
        )
        try:
            response = self._runner.run(request)
        except Exception as error:  # the SDKs have many kinds of error that the library passes on
            raise failures.of_error(error) from error
        if failures.is_broken_off(response):
            raise Failure("outage", f"the reply broke off: {response.provider_details}"[:500])
        return response


def _read_call(part: messages.ToolCallPart) -> ToolCall:
    """It also repairs the part, since servers refuse a history with a malformed name or arguments."""
    part.tool_name = re.sub(r"[^\w-]", "_", part.tool_name, flags=re.ASCII)[:64] or "unnamed"
    arguments: object = part.args or {}
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError):
        arguments = str(part.args)
    if not isinstance(arguments, dict):
        part.args = {}
    return ToolCall(part.tool_call_id, part.tool_name, arguments)


def _encodable(text: str) -> str:
    """A model may write half of a surrogate pair, which the SDKs cannot send back."""
    return text.encode(errors="replace").decode()
