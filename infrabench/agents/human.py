"""A person, at a terminal on the entry node."""

import os
import subprocess
import sys
import time

from infrabench.agents import briefing
from infrabench.agents.agent import Assignment
from infrabench.core.errors import DeadlineError
from infrabench.core.wait import hold, wait_until
from infrabench.results.model import AgentRun

_CONNECTION_LOST = 255


class Human:
    secrets = ()

    def act(self, assignment: Assignment) -> AgentRun:
        deadline = time.monotonic() + assignment.seconds
        entrance = assignment.entrance
        brief = assignment.transcript.prompt = briefing.compose(
            assignment.brief, entrance, assignment.seconds, "terminal"
        )
        assignment.events.emit(
            "handed-over", brief=brief, seconds=assignment.seconds, ssh_config=str(entrance.config)
        )
        terminal = os.isatty(0)
        argv = entrance.ssh(entrance.entry, options=("-t" if terminal else "-T",))
        while True:
            # Standard output is kept for the result.
            with subprocess.Popen(argv, env=assignment.environment, stdout=sys.stderr) as ssh:
                try:
                    wait_until(lambda: ssh.poll() is not None, deadline - time.monotonic(), "still logged in")
                except DeadlineError:
                    assignment.cut_off()
                    return AgentRun("timed-out")
                finally:
                    ssh.terminate()  # unlike a kill, this lets it restore the terminal
            if ssh.returncode != _CONNECTION_LOST or not terminal or assignment.aborted():
                return AgentRun("finished", ssh.returncode)
            assignment.events.note("the connection was lost, as in a reboot; reconnecting")
            hold(2)
