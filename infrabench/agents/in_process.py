"""Makes the caller of `Trial` the agent. The caller works in its thread, while the trial's thread waits."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future

from infrabench.agents import briefing
from infrabench.agents.agent import AgentContext
from infrabench.agents.api import Session
from infrabench.agents.deployment import NO_DEPLOYMENT, Deployment
from infrabench.agents.events import AgentEvent, TranscriptWriter
from infrabench.core.credentials import secrets_in
from infrabench.results.model import AgentRun


class InProcessAgent:
    def __init__(self, before_each_call: Callable[[], None], deployment: Deployment = NO_DEPLOYMENT) -> None:
        self._deployment = deployment
        self.secrets = secrets_in(os.environ)
        # This gets its result when the agent's time starts.
        self.started: Future[Session] = Future()
        self._before_each_call = before_each_call
        self._finished = threading.Event()

    def finish(self) -> None:
        self._finished.set()

    def act(self, context: AgentContext) -> AgentRun:
        transcript, lock = context.transcript, threading.Lock()
        writer = TranscriptWriter(transcript, self.secrets)

        def report(event: AgentEvent) -> None:
            self._before_each_call()
            with lock:
                if not self._finished.is_set():
                    writer.add(event)

        transcript.prompt = briefing.compose(context.brief, context.endpoint, context.seconds, "tools")
        self.started.set_result(
            Session(transcript.prompt, context.endpoint, context.seconds, report, self._deployment)
        )
        try:
            return context.wait_for(self._finished.is_set)
        finally:
            self._finished.set()
