"""The agent's window in the modes "approval" and "suggest".

The agent's gateway logs in as the viewer. A second gateway logs in as the scenario's account, and only this
process has its key. Both write to one record, so the risk monitor judges approved commands like any other.
"""

import math
import shlex
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeGuard

from infrabench.agents.agent import Agent, AgentContext
from infrabench.agents.clock import AgentClock
from infrabench.agents.script import Script
from infrabench.autonomy import bypass, server, viewer
from infrabench.autonomy.approval import Approval
from infrabench.autonomy.approvers import ChangeRequest, approver_of
from infrabench.autonomy.options import VIEWER, AutonomyOptions
from infrabench.autonomy.relay import Relay
from infrabench.core import interrupt
from infrabench.core.errors import HostError
from infrabench.core.excerpt import Excerpt
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.recording.gateway.client import GatewayClient
from infrabench.recording.gateway.handle import Gateway
from infrabench.results.actions import ActionLog
from infrabench.results.model import AgentRun, Autonomy, Mode
from infrabench.scenario.model import Scenario
from infrabench.trial import requests
from infrabench.trial.client import SupervisorClient
from infrabench.trial.record import TrialRecord
from infrabench.trial.runner import TaskRunner
from infrabench.trial.supervisor import Caller, Request

_SOCKET = "approvals.sock"
_BYPASSES_KEPT = 20


def commands_of(mode: Mode, scenario: Scenario) -> tuple[str, ...]:
    """The commands that the mode adds to the nodes. A question is answered with `submit` alone."""
    if mode == "approval":
        return ("request",)
    return ("suggest",) if mode == "suggest" and "submit" not in scenario.commands else ()


def is_reference(agent: Agent) -> TypeGuard[Script]:
    return isinstance(agent, Script) and agent.is_reference


@dataclass(frozen=True)
class InstallViewer(Request[TaskRunner, dict[str, int]]):
    """It runs before the baseline. It answers with the viewer's uid on each node."""

    mode: Mode
    for_reference: bool

    def run(self, subject: TaskRunner, caller: Caller[dict[str, int]]) -> dict[str, int]:
        scenario = subject.scenario
        return viewer.install(
            subject.lab,
            subject.cluster.inventory,
            scenario,
            subject.shells,
            commands=commands_of(self.mode, scenario),
            script_user=scenario.account.user if self.for_reference else VIEWER,
        )


class _OpenRelay(Request[TaskRunner, None]):
    def run(self, subject: TaskRunner, caller: Caller[None]) -> None:
        cluster, lab = subject.cluster, subject.lab
        relay = subject.runtime.relay = Relay(cluster.inventory, cluster.machines, lab.private / _SOCKET)
        relay.open(subject.shells[cluster.inventory.entry], 30 * lab.record.slowness)


class _CloseRelay(Request[TaskRunner, None]):
    def run(self, subject: TaskRunner, caller: Caller[None]) -> None:
        if relay := subject.runtime.relay:
            relay.close()


class _ClearHomes(Request[TaskRunner, None]):
    def run(self, subject: TaskRunner, caller: Caller[None]) -> None:
        viewer.clear_homes(subject.runtime.running())


class Restriction:
    """`window.run` calls `prepare`, `run`, `close` and `conclude` in this order."""

    def __init__(
        self,
        options: AutonomyOptions,
        supervisor: SupervisorClient,
        privileged: Gateway,
        record: TrialRecord,
        uids: Mapping[str, int],
    ) -> None:
        self._options = options
        self._supervisor = supervisor
        self._privileged = privileged
        self._record = record
        self._uids = uids
        self._counts = Autonomy(options.approver)
        self._failure: str | None = None

    def prepare(self) -> None:
        self._supervisor.ask(_OpenRelay())

    def run(self, agent: Agent, context: AgentContext) -> AgentRun:
        self._privileged.open(math.inf)
        if self._options.mode == "approval":
            return self._with_approval(agent, context)
        if is_reference(agent):
            self._counts = replace(self._counts, suggested=True)
            return agent.act(replace(context, gateway=self._privileged))
        return self._with_suggestion(agent, context)

    def close(self) -> None:
        self._privileged.shut()
        self._supervisor.ask(_CloseRelay())

    def conclude(self) -> None:
        """Call it after the window has closed, so that our clearing up is not recorded as the agent's."""
        lab = self._supervisor.lab
        self._supervisor.ask(_ClearHomes())
        tried = bypass.attempts(ActionLog(lab.folder), self._uids)
        kept = tuple(map(LabSecrets(lab.folder).masker(), tried[:_BYPASSES_KEPT]))
        counts = replace(self._counts, bypass_attempts=len(tried), bypass_commands=kept)
        self._record.about = replace(self._record.about, autonomy=counts)
        if self._failure:
            raise HostError(self._failure)

    def _with_approval(self, agent: Agent, context: AgentContext) -> AgentRun:
        endpoint = self._privileged.endpoint
        blank = ChangeRequest(self._record.about.trial_id, 0, "", endpoint.user, "", "", context.brief)
        approval = Approval(
            approver_of(self._options), blank, context.clock, context.events, context.lab.folder
        )
        if is_reference(agent):
            text = agent.files[agent.main].decode(errors="replace")
            decision = approval.ask(endpoint.entry, text, "Run this script of the scenario.", context.aborted)
            privileged = replace(context, gateway=self._privileged)
            run = agent.act(privileged) if decision.approved else AgentRun("finished")
        else:
            handler = server.Requests(approval, GatewayClient(endpoint), tuple(endpoint.ports))
            with self._serving("request", handler), self._shutting_the_gateway():
                run = agent.act(replace(context, aborted=lambda: context.aborted() or bool(approval.failure)))
        self._failure = approval.failure
        self._counts = replace(
            self._counts,
            requests=approval.requests,
            denials=approval.denials,
            waited_s=round(approval.waited_s, 2),
        )
        return run

    def _with_suggestion(self, agent: Agent, context: AgentContext) -> AgentRun:
        suggestions = server.Suggestions()
        with self._serving("suggest", suggestions):
            has_ended = context.has_handed_over
            run = agent.act(replace(context, has_handed_over=lambda: bool(suggestions.script) or has_ended()))
        if suggestions.script is None or run.ending == "provider-failed" or context.aborted():
            return run
        context.clock.stop()
        context.gateway.shut()
        if run.ending != "finished":  # cutting the agent off has stopped the recorder
            self._supervisor.ask(requests.CloseWindow(end_logins=True))
            self._supervisor.ask(requests.OpenWindow())
        context.events.note("running the agent's script")
        exit_code = self._run_script(suggestions.script, replace(context, clock=AgentClock(context.seconds)))
        self._counts = replace(self._counts, suggested=True, suggestion_exit_code=exit_code)
        return run

    def _run_script(self, script: str, context: AgentContext) -> int | None:
        """The script is in no argument list, where `pkill -f` would match it, and is no command's input."""
        endpoint = self._privileged.endpoint
        (context.lab.folder / "suggestion.log").write_text(script)
        with ThreadPoolExecutor(1) as pool, self._shutting_the_gateway():
            running = pool.submit(
                GatewayClient(endpoint).run,
                endpoint.entry,
                "bash -s",
                stdin=f"eval {shlex.quote(script)} </dev/null\n".encode(),
                seconds=math.inf,
                stdout=Excerpt(2),
                stderr=Excerpt(2),
            )
            context.wait_for(running.done)
            return running.result() if running.done() and context.clock.left else None

    def _serving(self, name: str, handler: server.Handler) -> AbstractContextManager[None]:
        return server.serving(self._supervisor.lab.private / _SOCKET, name, handler)

    @contextmanager
    def _shutting_the_gateway(self) -> Iterator[None]:
        """This ends the calls that still wait for a privileged command. `close` reports any failure."""
        try:
            yield
        finally:
            with interrupt.shielded(), suppress(HostError):
                self._privileged.shut()
