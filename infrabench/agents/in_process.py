"""The caller of `Trial`, as an agent. It works in its own thread, while this one waits."""

import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any

from infrabench.agents import briefing
from infrabench.agents.agent import AgentContext
from infrabench.agents.api import Session
from infrabench.agents.python_process import Job
from infrabench.core.credentials import mask, secrets_in
from infrabench.core.values import map_text
from infrabench.results.model import AgentRun


class InProcessAgent:
    def __init__(self, before_each_call: Callable[[], None]) -> None:
        self.secrets = secrets_in(os.environ)
        # It is done when the window opens.
        self.started: Future[Session] = Future()
        self._before_each_call = before_each_call
        self._finished = threading.Event()

    def finish(self) -> None:
        self._finished.set()

    def act(self, context: AgentContext) -> AgentRun:
        transcript, lock, has_turns = context.transcript, threading.Lock(), False

        def tell(event: Mapping[str, Any]) -> None:
            nonlocal has_turns
            self._before_each_call()
            with lock:
                has_turns |= "step" in event
                if not self._finished.is_set():
                    masked = map_text(event, partial(mask, secrets=self.secrets))
                    Job.note(transcript, {**masked, "alone": not has_turns})

        transcript.prompt = briefing.compose(context.brief, context.endpoint, context.seconds, "tools")
        self.started.set_result(Session(transcript.prompt, context.endpoint, context.seconds, tell))
        try:
            return context.wait_for(self._finished.is_set)
        finally:
            self._finished.set()
