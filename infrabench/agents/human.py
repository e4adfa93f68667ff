"""A person, at a terminal on the entry node."""

import os
import subprocess
import sys

from infrabench.agents import briefing
from infrabench.agents.agent import AgentContext
from infrabench.core.wait import hold
from infrabench.results.model import AgentRun

_CONNECTION_LOST = 255


class Human:
    secrets = ()

    def act(self, context: AgentContext) -> AgentRun:
        endpoint = context.endpoint
        brief = context.transcript.prompt = briefing.compose(
            context.brief, endpoint, context.seconds, "terminal"
        )
        context.events.emit(
            "handed-over", brief=brief, seconds=context.seconds, ssh_config=str(endpoint.config)
        )
        terminal = os.isatty(0)
        argv = endpoint.ssh(endpoint.entry, options=("-t" if terminal else "-T",))
        while True:
            # Standard output is kept for the result.
            with subprocess.Popen(argv, env=context.environment, stdout=sys.stderr) as ssh:
                try:
                    if (run := context.wait_for(lambda: ssh.poll() is not None)).ending == "timed-out":
                        return run
                finally:
                    ssh.terminate()  # unlike a kill, this lets it restore the terminal
            if ssh.returncode != _CONNECTION_LOST or not terminal or context.aborted():
                return AgentRun("finished", ssh.returncode)
            context.events.note("the connection was lost, as in a reboot; reconnecting")
            hold(2)
