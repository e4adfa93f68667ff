"""An agent that only reads and waits. Certification uses it to find an incident that heals by itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from infrabench.agents.agent import AgentContext
from infrabench.agents.script import Script
from infrabench.results.model import AgentRun
from infrabench.trial.client import SupervisorClient
from infrabench.trial.runner import TaskRunner
from infrabench.trial.supervisor import Caller, Request

_READ_ONLY_COMMANDS = (
    *("uptime", "free -m", "df -h", "ps -ef", "ip address show", "ss -ltn"),
    *("systemctl --failed", "systemctl list-timers", "journalctl --lines=20"),
)
# The minimum wait. It covers timers that cannot be listed, such as a loop inside a watchdog.
_SHORTEST_S = 30
# Time for the last timer's job to take effect. Each node's commands also get this much of the time limit.
_MARGIN_S = 5


class _PendingTimers(Request[TaskRunner, list[float]]):
    def run(self, subject: TaskRunner, caller: Caller[list[float]]) -> list[float]:
        return subject.runtime.pending_timers()


@dataclass(frozen=True)
class Observer:
    nodes: tuple[str, ...]
    secrets: tuple[str, ...] = ()

    def prepare(self, supervisor: SupervisorClient, seconds: float) -> Script:
        return self.waiting_past(supervisor.ask(_PendingTimers()), seconds)

    def waiting_past(self, timers: Sequence[float], limit_s: float) -> Script:
        """Return a script that waits for the timers. One due after the time limit helps no agent."""
        wanted = max([_SHORTEST_S, *(due + _MARGIN_S for due in timers if due <= limit_s)])
        seconds = max(min(wanted, limit_s - _MARGIN_S * len(self.nodes)), 0)
        reads = "; ".join(_READ_ONLY_COMMANDS)
        others = [f"ssh -n -o ConnectTimeout=2 {node}-mgmt '{reads}'" for node in self.nodes[1:]]
        return Script({"script": "\n".join([reads, *others, f"sleep {seconds:.0f}", ""]).encode()}, "script")

    def act(self, context: AgentContext) -> AgentRun:
        return self.waiting_past((), context.seconds).act(context)
