"""Ask the model, run its tool calls, and repeat."""

import importlib

from infrabench.agents import tools
from infrabench.agents.api import Session
from infrabench.agents.events import ModelChosen, ModelReply, ModelRequest, Stop, Stopped, ToolResult
from infrabench.agents.llm.chat import Chat, Malformed, Reply

_SYSTEM = "You are the engineer on call for a Linux cluster. Work only through the tools, and end with {}."
_NUDGE = "Nobody reads this. Go on with the shell tool, or call {}."
# Turns in a row with no usable call, after which the model is not coming back.
_PATIENCE = 4


class Loop:
    def __init__(self, provider: str, model: str, base_url: str | None) -> None:
        self._module = importlib.import_module(f"infrabench.agents.llm.{provider}_chat")
        self._model = model
        self._base_url = base_url

    def run(self, session: Session) -> None:
        last = tools.names(session)[-1]
        chat: Chat = self._module.Chat(
            self._model, self._base_url, _SYSTEM.format(last), tools.schemas(session)
        )
        chat.tell(session.brief)
        session._report(ModelChosen(self._model))
        idle, mistake = 0, ""
        while idle < _PATIENCE:
            session._report(ModelRequest())
            idle += 1
            try:
                reply = chat.ask()
            except Malformed as error:
                reply, mistake = Reply(f"[{error}]", (), None), str(error)
            session._report(ModelReply(reply.text, reply.tokens, reasoning=reply.reasoning))
            results = []
            for call in reply.calls:
                session._report(call)
                try:
                    result = tools.use(session, call.name, call.arguments)
                    idle, mistake = 0, ""
                except (ValueError, OverflowError) as error:
                    result = mistake = f"Malformed call: {error}"
                session._report(ToolResult(call.id, result))
                if tools.ends_work(call.name) and not mistake:
                    return
                results.append((call.id, result))
            if results:
                chat.answer(results)
            else:
                chat.tell(_NUDGE.format(last))
        if mistake:
            raise Stop(Stopped("crashed", f"{_PATIENCE} turns in a row had no usable tool call. {mistake}"))
