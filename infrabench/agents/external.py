"""An agent that infrabench does not start. It connects with SSH, or with MCP over HTTP."""

import json
import secrets
from contextlib import ExitStack, suppress

from infrabench.agents import briefing, mcp_server, prometheus_server, reported_usage
from infrabench.agents.access import AccessFolder
from infrabench.agents.agent import AgentContext
from infrabench.agents.api import Session
from infrabench.agents.deployment import NO_DEPLOYMENT, Deployment
from infrabench.agents.endpoints import Endpoint
from infrabench.agents.events import AgentEvent, TranscriptWriter
from infrabench.core import interrupt
from infrabench.core.errors import DeadlineError
from infrabench.core.wait import hold, wait_until
from infrabench.recording.gateway import handle
from infrabench.results.actions import ActionLog
from infrabench.results.model import AgentRun

# After the handover: the time that the client always gets to read the answer, and the further time that a
# command or a terminal gets if it is still running.
_ANSWER_S, _RUNNING_COMMAND_S = 1, 3


class External:
    """Each trial gets a new one, and so a new token.

    SSH and MCP both go through the gateway, and the transcript gets no steps. The trajectory is therefore
    made from the gateway's record, which has the commands of both in one order.
    """

    def __init__(self, folder: AccessFolder, deployment: Deployment = NO_DEPLOYMENT) -> None:
        self._deployment = deployment
        self._folder = folder
        self._token = secrets.token_hex(32)
        # It is a separate token, because a Prometheus client logs its URL.
        self._prometheus_token = prometheus_server.new_token()
        self.secrets = (self._token, self._prometheus_token)

    def act(self, context: AgentContext) -> AgentRun:
        endpoint, transcript, seconds = context.endpoint, context.transcript, context.seconds
        is_open = True
        transcript.prompt = briefing.compose(context.brief, endpoint, seconds, "external")
        writer = TranscriptWriter(transcript, self.secrets)

        def report(event: AgentEvent) -> None:
            if is_open and context.clock.left:
                writer.add(event)

        # The last report counts. It may arrive just after the handover.
        usage: list[reported_usage.ReportedUsage] = []

        def report_usage(arguments: object) -> None:
            usage[:] = [reported_usage.parse(arguments)]

        session = Session(
            briefing.compose(context.brief, endpoint, seconds, "tools"), endpoint, seconds, report
        )
        with ExitStack() as cleanup:
            listener = cleanup.enter_context(handle.listen(context.gateway.listen_address))
            cleanup.enter_context(mcp_server.serving_http(session, listener, self._token, report_usage))
            prometheus = cleanup.enter_context(
                prometheus_server.serving_with_token(
                    context, context.gateway.listen_address, self._prometheus_token
                )
            )
            cleanup.callback(_shut_gateway, context)
            url = f"http://{Endpoint(endpoint.address, listener.getsockname()[1])}{mcp_server.PATH}"
            server = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {self._token}"}}
            mcp_config = json.dumps({"mcpServers": {mcp_server.NAME: server}}, indent=2) + "\n"
            with self._folder.published(
                endpoint,
                brief=transcript.prompt,
                mcp_config=mcp_config,
                prometheus_url=prometheus.get(prometheus_server.VARIABLE),
                deployment=self._deployment,
            ):
                context.events.emit(
                    "access-ready",
                    folder=str(self._folder.path),
                    node=endpoint.entry,
                    url=url,
                    seconds=seconds,
                )
                run = context.wait_for(
                    lambda: bool(transcript.handover) or context.has_handed_over(), every=0.1
                )
            is_open = False
            context.clock.stop()
            if run.ending == "finished" and not context.aborted():
                _let_the_last_command_answer(context)
        for last in usage:
            last.add_to(transcript, self.secrets)
        return run


def _let_the_last_command_answer(context: AgentContext) -> None:
    slowness, log = context.endpoint.slowness, ActionLog(context.lab.folder)
    context.gateway.open(0)  # refuses new commands and input, but still passes output on
    hold(_ANSWER_S * slowness)
    with suppress(DeadlineError):
        wait_until(
            lambda: all(command.ended for command in log.commands()),
            _RUNNING_COMMAND_S * slowness,
            "a command is still running",
            every=0.2,
        )


def _shut_gateway(context: AgentContext) -> None:
    """This ends the `shell` calls that are in progress, which the MCP server would otherwise wait for."""
    with interrupt.shielded():
        context.gateway.shut()
