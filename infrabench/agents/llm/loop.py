"""Ask the model, run its tool calls, and repeat."""

import time
from functools import partial

from infrabench.agents import stop_reasons, tools
from infrabench.agents.api import Session
from infrabench.agents.events import ModelRequest, Notice, ProviderWait, Stop, Stopped, ToolResult
from infrabench.agents.llm.conversation import Conversation, Retries, Turn
from infrabench.agents.llm.dropped_messages import PromptSize
from infrabench.agents.llm.failures import Failure
from infrabench.agents.llm.providers import ModelChoice
from infrabench.agents.provider_waits import MOST_WAIT_S

_SYSTEM = "You are the engineer on call for a Linux cluster. Work only through the tools, and end with {}."
_NUDGE = "Nobody reads this. Go on with the shell tool, or call {}."
# Turns in a row with no usable call, after which the model is not coming back.
_PATIENCE = 4
# Without Retry-After, they span about four minutes.
_RETRIES = 8


class Loop:
    def __init__(self, choice: ModelChoice) -> None:
        self._choice = choice

    def run(self, session: Session) -> None:
        last = " or ".join(filter(tools.ends_work, tools.names(session)))
        system = session.system_prompt or _SYSTEM.format(last)
        retries = Retries(_RETRIES, MOST_WAIT_S, partial(_wait, session))
        try:
            conversation = Conversation(self._choice, system, tools.schemas(session), retries)
        except Exception as error:  # such as credentials that have gone since the preflight
            raise Stop(Stopped("provider-failed", str(error))) from error
        conversation.tell(session.brief)
        size = PromptSize()
        size.add(f"{system} {session.brief}")
        idle, mistake = 0, ""
        while idle < _PATIENCE:
            idle += 1
            turn = _ask(session, conversation, size)
            mistake = turn.mistake or mistake
            for call in turn.calls:
                session._report(call)
                try:
                    result = tools.use(session, call.name, call.arguments)
                    idle, mistake = 0, ""
                except (ValueError, OverflowError) as error:
                    result = mistake = f"Malformed call: {error}"
                session._report(ToolResult(call.id, result))
                if tools.ends_work(call.name) and not mistake:
                    return
                conversation.answer(call, result)
                size.add(result)
            if not turn.calls:
                conversation.tell(_NUDGE.format(last))
                size.add(_NUDGE, is_from_user=True)
        if mistake:
            raise Stop(Stopped("crashed", f"{_PATIENCE} turns in a row had no usable tool call. {mistake}"))


def _ask(session: Session, conversation: Conversation, size: PromptSize) -> Turn:
    session._report(ModelRequest())
    try:
        turn = conversation.ask()
    except Failure as failure:
        print(failure.message)  # noqa: T201 (for agent.log)
        if failure.kind == "context-full":
            raise Stop(stop_reasons.CONTEXT_FULL) from None
        raise Stop(
            Stopped("refused" if failure.kind == "refused" else "provider-failed", failure.message)
        ) from None
    session._report(turn.reply)
    if warning := size.shortfall(turn.reply.tokens):
        session._report(Notice(warning))
    if turn.ending:
        raise Stop(turn.ending)
    return turn


def _wait(session: Session, seconds: float, reason: str) -> None:
    session._report(ProviderWait(seconds, reason))
    session._deadline += seconds
    time.sleep(seconds)
