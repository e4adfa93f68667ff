"""Puts each request to the approver, stops the agent's clock meanwhile, and keeps the record."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from infrabench.agents.clock import AgentClock
from infrabench.autonomy.approvers import Approver, ChangeRequest, Decision
from infrabench.core.errors import HostError
from infrabench.core.files import append_line
from infrabench.results.events import EventLog

LOG = "requests.jsonl"
# Waiting is not the agent's time, so without a limit a trial could last for ever.
MOST_REQUESTS = 200


class Approval:
    """Any thread may ask. The approver gets one request at a time."""

    def __init__(
        self, approver: Approver, blank: ChangeRequest, clock: AgentClock, events: EventLog, folder: Path
    ) -> None:
        """`blank` has the fields that all requests share. The log is written in `folder`."""
        self.requests = 0
        self.denials = 0
        self.waited_s = 0.0
        # Why the approver gave no answer. The trial is then an error.
        self.failure: str | None = None
        self._approver = approver
        self._blank = blank
        self._clock = clock
        self._events = events
        self._log = folder / LOG
        self._one_at_a_time = threading.Lock()

    def ask(self, node: str, command: str, reason: str, is_withdrawn: Callable[[], bool]) -> Decision:
        with self._one_at_a_time:
            if self.failure or is_withdrawn():
                return Decision(False, "no approver is available")
            if self.requests == MOST_REQUESTS:
                return Decision(False, f"the limit of {MOST_REQUESTS} requests is reached")
            self.requests += 1
            request = replace(self._blank, number=self.requests, node=node, command=command, reason=reason)
            self._events.emit("request-made", number=request.number, node=node)
            asked, began, decision = time.time(), time.monotonic(), None
            try:
                with self._clock.paused():
                    decision = self._approver(request, is_withdrawn)
            except (HostError, OSError) as error:
                self.failure = f"the approver failed: {error}"
            waited_s = round(time.monotonic() - began, 3)
            outcome = "unanswered" if decision is None else "approved" if decision.approved else "denied"
            self.waited_s += waited_s
            self.denials += outcome == "denied"
            about = {"number": request.number, "node": node, "outcome": outcome, "waited_s": waited_s}
            message = decision.message if decision else ""
            append_line(
                self._log, {"time": asked, **about, "reason": reason, "command": command, "message": message}
            )
            self._events.emit("request-ended", **about)
            return decision or Decision(False, "no answer came")
