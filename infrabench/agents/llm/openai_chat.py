"""OpenAI's Chat Completions API, which vLLM, Ollama and llama.cpp serve too."""

import json
import os
from collections.abc import Sequence
from typing import Any

import openai

from infrabench.agents.events import ToolCall
from infrabench.agents.llm.chat import NO_KEY, REQUEST_S, RETRIES, Reply, blame, sendable
from infrabench.results.transcript import Tokens


class Chat:
    def __init__(
        self, model: str, base_url: str | None, system: str, tools: Sequence[dict[str, Any]]
    ) -> None:
        key = os.environ.get("OPENAI_API_KEY") or NO_KEY
        self._client = openai.OpenAI(
            api_key=key,
            base_url=base_url or openai.NOT_GIVEN,
            max_retries=RETRIES,
            timeout=REQUEST_S,
        )
        self._model = model
        self._tools: Any = [{"type": "function", "function": tool} for tool in tools]
        self._messages: list[Any] = [{"role": "system", "content": system}]

    def tell(self, text: str) -> None:
        self._messages.append({"role": "user", "content": text})

    def answer(self, results: Sequence[tuple[str, str]]) -> None:
        self._messages += [{"role": "tool", "tool_call_id": id, "content": text} for id, text in results]

    def ask(self) -> Reply:
        try:
            response = self._client.chat.completions.create(
                model=self._model, messages=sendable(self._messages), tools=self._tools
            )
            return self._reply(response.choices[0].message, response.usage)
        except (openai.OpenAIError, ValueError, AttributeError, LookupError, TypeError) as error:
            raise blame(error) from None

    def _reply(self, message: Any, usage: Any) -> Reply:
        calls = [self._call(number, call) for number, call in enumerate(message.tool_calls or ())]
        said: dict[str, Any] = {"role": "assistant", "content": message.content or ""}
        if calls:
            said["tool_calls"] = [_repeated(call) for call in calls]
        self._messages.append(said)
        cached = usage and usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
        return Reply(
            str(message.content or ""),
            calls,
            Tokens.of(usage.prompt_tokens, usage.completion_tokens, cached) if usage else None,
            str(getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None) or ""),
        )

    def _call(self, number: int, call: Any) -> ToolCall:
        function = getattr(call, "function", None)
        arguments: Any = getattr(function, "arguments", None)
        try:
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        except (ValueError, RecursionError):
            arguments = str(arguments)
        id = getattr(call, "id", None) or f"call-{len(self._messages)}-{number}"
        return ToolCall(str(id), str(getattr(function, "name", None) or "unnamed"), arguments)


def _repeated(call: ToolCall) -> dict[str, Any]:
    """Servers refuse a history with arguments that do not parse, which would pass for their own failure."""
    arguments = json.dumps(call.arguments if isinstance(call.arguments, dict) else {})
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
