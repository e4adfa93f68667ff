"""Runs an AIOpsLab agent: a class with `init_context` and `get_action`."""

import asyncio
import inspect
import itertools
from collections.abc import Callable
from typing import Any

from infrabench.agents.aiopslab import calls
from infrabench.agents.aiopslab.actions import NAMES, Actions
from infrabench.agents.api import ProviderError, Session
from infrabench.agents.events import ToolCall, ToolResult

_INSTRUCTIONS = """Make one call in each reply, alone in one code block, like this:

```
exec_shell("uptime")
```

You will get its result, and then make the next. End with submit."""
_PROMPT = "Please take the next action"
# The SDKs of AIOpsLab's clients. In each, a failed request raises an `APIError`. LiteLLM raises OpenAI's.
_SDKS = ("openai", "groq", "anthropic")


def adapted(kind: Any, lack: str) -> Callable[[], "Adapter"]:
    if not all(callable(getattr(kind, method, None)) for method in ("init_context", "get_action")):
        raise TypeError(f"{lack} with the methods init_context and get_action")
    return lambda: Adapter(kind())


class Adapter:
    def __init__(self, agent: Any) -> None:
        self._agent = agent

    def run(self, session: Session) -> None:
        try:
            asyncio.run(self._converse(session))
        except Exception as error:
            if not (failure := _failed_request(error)):
                raise
            raise ProviderError(f"{type(failure).__name__}: {failure}") from None

    async def _converse(self, session: Session) -> None:
        actions = Actions(session)
        offered = NAMES if "telemetry" in session.commands else NAMES[-2:]
        manual = {name: inspect.getdoc(getattr(actions, name)) for name in offered}
        self._agent.init_context(session.brief, _INSTRUCTIONS, manual)
        prompt = _PROMPT
        for turn in itertools.count(1):
            reply = self._agent.get_action(prompt)
            reply = await reply if inspect.isawaitable(reply) else reply
            session.step(str(reply))
            result = _act(session, actions, reply, f"turn-{turn}")
            session._report(ToolResult(f"turn-{turn}", result))
            if actions.is_done:
                return
            prompt = f"{result}\n{_PROMPT}"


def _failed_request(error: BaseException) -> BaseException | None:
    """Return the SDK's error, also if the agent has raised its own error from it."""
    for cause in filter(None, (error, error.__cause__)):
        kinds = type(cause).__mro__
        if any(kind.__name__ == "APIError" and kind.__module__.partition(".")[0] in _SDKS for kind in kinds):
            return cause
    return None


def _act(session: Session, actions: Actions, reply: object, turn: str) -> str:
    """Every turn is reported as a tool call, because the budget is checked at tool calls."""
    try:
        call = calls.parse(reply)
        if call.name not in NAMES:
            raise ValueError(f"there is no {call.name[:40]}; use one of: {', '.join(NAMES)}")
    except ValueError as error:
        session._report(ToolCall(turn, "malformed", {}))
        return f"Error: {error}"
    arguments = {"arguments": repr(call.arguments), "keywords": repr(call.keywords)}
    session._report(ToolCall(turn, call.name, arguments))
    try:
        return str(getattr(actions, call.name)(*call.arguments, **call.keywords))
    except (ValueError, TypeError, OverflowError) as error:
        return f"Error: {error}"
