"""Anthropic's Messages API."""

import os
from collections.abc import Sequence
from typing import Any

import anthropic

from infrabench.agents.events import ToolCall
from infrabench.agents.llm.chat import NO_KEY, REQUEST_S, RETRIES, Reply, blame, sendable
from infrabench.results.transcript import Tokens

_LONGEST_REPLY = 8192


class Chat:
    def __init__(
        self, model: str, base_url: str | None, system: str, tools: Sequence[dict[str, Any]]
    ) -> None:
        has_key = os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN")
        self._client = anthropic.Anthropic(
            api_key=None if has_key else NO_KEY, base_url=base_url, max_retries=RETRIES, timeout=REQUEST_S
        )
        self._model = model
        self._system = system
        self._tools: Any = [
            {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
            for tool in tools
        ]
        self._messages: list[Any] = []

    def tell(self, text: str) -> None:
        self._messages.append({"role": "user", "content": [{"type": "text", "text": text}]})

    def answer(self, results: Sequence[tuple[str, str]]) -> None:
        blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in results]
        self._messages.append({"role": "user", "content": blocks})

    def ask(self) -> Reply:
        # Each request repeats the one before, so have it cached up to its last block.
        *earlier, last = self._messages
        marked = [*last["content"][:-1], last["content"][-1] | {"cache_control": {"type": "ephemeral"}}]
        try:
            response = self._client.messages.create(
                model=self._model,
                max_tokens=_LONGEST_REPLY,
                system=self._system,
                messages=sendable([*earlier, last | {"content": marked}]),
                tools=self._tools,
            )
            blocks: list[Any] = [block.to_dict(warnings=False) for block in response.content]
            usage = response.usage
        except (anthropic.AnthropicError, ValueError, AttributeError, TypeError) as error:
            raise blame(error) from None
        calls = [
            ToolCall(str(block.get("id")), str(block.get("name")), block.get("input"))
            for block in blocks
            if block.get("type") == "tool_use"
        ]
        if kept := [
            block for block in blocks if block.get("type") != "text" or block.get("text", "").strip()
        ]:
            self._messages.append({"role": "assistant", "content": kept})
        text, reasoning = (
            "".join(str(block.get(key, "")) for block in blocks) for key in ("text", "thinking")
        )
        return Reply(
            text, calls, Tokens.of_anthropic(usage.to_dict(warnings=False)) if usage else None, reasoning
        )
