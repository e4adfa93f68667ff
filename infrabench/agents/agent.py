"""What an agent is given, and what it must do."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from infrabench.agents.clock import AgentClock
from infrabench.core.wait import wait_until
from infrabench.lab.lab import Lab
from infrabench.recording.gateway.endpoint import SshEndpoint
from infrabench.recording.gateway.handle import Gateway
from infrabench.results.events import EventLog
from infrabench.results.model import AgentRun
from infrabench.results.transcript import Transcript


@dataclass(frozen=True)
class AgentContext:
    brief: str
    gateway: Gateway
    # The time limit. `clock.left` is what remains of it.
    seconds: float
    clock: AgentClock
    logs: Path
    transcript: Transcript
    events: EventLog
    # For the processes that the agent starts on the controller, so that teardown finds them.
    environment: Mapping[str, str]
    # Ends the agent's commands on the nodes. When time is up, call it before closing any connection.
    cut_off: Callable[[], None]
    # True once an operator has run `lab abort`.
    aborted: Callable[[], bool]
    # True once the `handover` command has run on the entry node, or `submit` has accepted an answer.
    has_handed_over: Callable[[], bool]
    # Takes a method, a path and parameters of Prometheus's HTTP API. Returns the status and the JSON text.
    ask_prometheus: Callable[[str, str, Mapping[str, list[str]]], tuple[int, str]]
    # For the cgroup of a sandbox.
    lab: Lab

    @property
    def endpoint(self) -> SshEndpoint:
        return self.gateway.endpoint

    def wait_for(self, is_finished: Callable[[], bool], every: float = 0.02) -> AgentRun:
        """Wait for an agent that works outside this thread. It is cut off if its time runs out."""
        wait_until(
            lambda: self.aborted() or not self.clock.left or is_finished(),
            math.inf,
            "it still works",
            every=every,
        )
        if not self.clock.left:
            self.cut_off()
            return AgentRun("timed-out")
        return AgentRun("finished")


class Agent(Protocol):
    @property
    def secrets(self) -> tuple[str, ...]:
        """The agent's secret values. They must not reach a log or a node."""

    def act(self, context: AgentContext) -> AgentRun:
        """Work on the incident, and return by the end of the time limit."""


@runtime_checkable
class HasPreflight(Protocol):
    def preflight(self) -> None:
        """Check that the agent could work, before a lab is built. Raises `InputError` or `HostError`."""


def preflight(agent: Agent) -> None:
    if isinstance(agent, HasPreflight):
        agent.preflight()


class Noop:
    secrets = ()

    def act(self, context: AgentContext) -> AgentRun:
        return AgentRun("finished")
