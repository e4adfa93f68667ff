"""The agent's window: the time in which it may work on the lab."""

from dataclasses import asdict, replace
from typing import Protocol, runtime_checkable

from infrabench.agents.agent import Agent, AgentContext, Noop
from infrabench.agents.clock import AgentClock
from infrabench.core.errors import HostError
from infrabench.recording.gateway.handle import Gateway
from infrabench.results.actions import ActionLog
from infrabench.trial import requests
from infrabench.trial.client import SupervisorClient
from infrabench.trial.observer import Observer
from infrabench.trial.record import TrialRecord
from infrabench.trial.restricted import Restriction

ABORTED = "an operator ran `lab abort`"


@runtime_checkable
class NeedsPreparation(Protocol):
    """An agent that needs something from the lab before its window opens."""

    def prepare(self, supervisor: SupervisorClient, seconds: float) -> Agent:
        """Returns the agent that then acts."""


def run(
    agent: Agent,
    supervisor: SupervisorClient,
    gateway: Gateway,
    record: TrialRecord,
    seconds: float,
    restriction: Restriction | None,
) -> None:
    lab = supervisor.lab

    def cut_off() -> None:
        if not lab.aborted:
            supervisor.ask(requests.CutOff())

    stop_if_aborted(supervisor)
    if isinstance(agent, NeedsPreparation):
        agent = agent.prepare(supervisor, seconds)
    if restriction:
        restriction.prepare()
    supervisor.ask(requests.OpenWindow())
    gateway.open(seconds)
    assert record.folder
    context = AgentContext(
        brief=record.transcript.prompt,
        gateway=gateway,
        seconds=seconds,
        clock=AgentClock(seconds, gateway.open),
        logs=record.folder / "logs",
        transcript=record.transcript,
        events=record.events,
        environment=lab.environment(),
        cut_off=cut_off,
        aborted=lambda: lab.aborted,
        has_handed_over=lambda: supervisor.ask(requests.HasHandedOver()),
        ask_prometheus=lambda *request: supervisor.ask(requests.AskPrometheus(*request)),
        lab=lab,
    )
    ending = record.agent_run = restriction.run(agent, context) if restriction else agent.act(context)
    context.clock.stop()
    stop_if_aborted(supervisor)
    gateway.shut()
    if restriction:
        restriction.close()
    record.agent_run = replace(ending, steps=record.transcript.count or len(ActionLog(lab.folder).commands()))
    record.events.emit("agent-ended", **asdict(record.agent_run))
    supervisor.ask(requests.CloseWindow(end_logins=True))
    if restriction:
        restriction.conclude()


def only_looks(agent: Agent) -> bool:
    """If an incident heals under one of these, certification judges that. Otherwise it is an error."""
    return isinstance(agent, Noop | Observer)


def stop_if_aborted(supervisor: SupervisorClient) -> None:
    if supervisor.lab.aborted:
        supervisor.ask(requests.Abort())  # the teardown must not overtake the operator's own request
        raise HostError(ABORTED)
