"""What a `python:` agent works with. docs/agents.md describes it."""

import itertools
import json
import math
import re
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from infrabench.agents.deployment import NO_DEPLOYMENT, Deployment
from infrabench.agents.events import AgentEvent, ModelReply, ToolCall, ToolResult
from infrabench.core.excerpt import Excerpt
from infrabench.core.host_names import find_node
from infrabench.core.text import suggest
from infrabench.recording.gateway.client import GatewayClient
from infrabench.recording.gateway.config import TIMED_OUT
from infrabench.recording.gateway.endpoint import SshEndpoint
from infrabench.results.model import CLAIMS, Handover
from infrabench.results.transcript import Tokens

__all__ = ["ProviderError", "Result", "Session"]

DEFAULT_TIMEOUT_S = 120
_KEPT_BYTES = 1 << 20
_LONGEST_NOTE = 65536
_LONGEST_COMMAND = 100_000  # one argument may have 128 kB


class ProviderError(Exception):
    """The model's provider failed. The trial is then an error, and not the agent's failure."""


@dataclass(frozen=True)
class Result:
    """If an output is larger than 1 MB, only its start and its end are kept."""

    exit_code: int
    stdout: str
    stderr: str
    timed_out: bool = False

    def text(self, limit: int = 16_000) -> str:
        """For a model: the output, cut in the middle to about `limit` bytes, and the exit code."""
        excerpt = Excerpt(limit)
        excerpt.add((self.stdout + self.stderr).encode(errors="replace"))
        return f"{excerpt.text().rstrip()}\n[exit code {self.exit_code}]".lstrip("\n")


class Session:
    """An agent's access to one incident."""

    def __init__(
        self,
        brief: str,
        endpoint: SshEndpoint,
        seconds: float,
        report: Callable[[AgentEvent], object],
        deployment: Deployment = NO_DEPLOYMENT,
    ) -> None:
        self.system_prompt = deployment.system_prompt
        self.model_options = dict(deployment.model_options)
        self.brief = brief
        self.nodes = tuple(endpoint.ports)
        self.ssh_config: Path = endpoint.config
        # Which of `telemetry`, `submit`, `request` and `suggest` this task has.
        self.commands = endpoint.commands
        self.endpoint = endpoint
        self._deadline = time.monotonic() + seconds
        self._report = report
        self._calls = itertools.count(1)
        self._gateway = GatewayClient(endpoint)

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def shell(self, command: str, node: str | None = None, timeout: float | None = None) -> Result:
        """Run a command in a new shell on `node`, or the entry node. At the timeout it is killed."""
        arguments = {"command": command, "node": node or self.nodes[0]}
        return self._recorded("shell", arguments, lambda: self._run(command, node, timeout))

    def telemetry(self, *words: str) -> Result:
        """Takes the arguments of the `telemetry` command."""
        return self._recorded("telemetry", {"words": words}, lambda: self._command("telemetry", words))

    def submit(self, *words: str) -> Result:
        """The exit code is 2 if the answer is malformed. Otherwise it is final."""
        return self._recorded("submit", {"words": words}, lambda: self._command("submit", words))

    def request(
        self, command: str, reason: str, node: str | None = None, timeout: float | None = None
    ) -> Result:
        """Ask for a privileged command, which runs if it is approved. A denial has the exit code 77."""
        arguments = {"command": command, "reason": reason, "node": node or self.nodes[0]}
        return self._recorded("request", arguments, lambda: self._request(command, reason, node, timeout))

    def suggest(self, script: str) -> Result:
        """Hand in a bash script, which runs after the agent has ended. The last one counts."""
        return self._recorded("suggest", {"script": script}, lambda: self._suggest(script))

    def step(
        self,
        message: str = "",
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
    ) -> None:
        """Report one turn of a model. The commands that follow belong to it."""
        known = input_tokens is not None or output_tokens is not None
        tokens = Tokens.of(input_tokens, output_tokens) if known else None
        self._report(ModelReply(str(message), tokens, None if cost_usd is None else float(cost_usd)))

    def finish(self, claim: Literal["resolved", "escalate"], note: str = "") -> None:
        """Leave a claim and a handover note. The last one counts."""
        if claim not in CLAIMS:
            raise ValueError(f"the claim {claim!r:.40} is not known; {suggest(str(claim), CLAIMS)}")
        self._report(Handover(CLAIMS[CLAIMS.index(claim)], str(note)[:_LONGEST_NOTE]))

    def _recorded(self, name: str, arguments: Mapping[str, object], work: Callable[[], Result]) -> Result:
        call = f"{name}-{next(self._calls)}"
        # Only plain values are reported, because the receiving process cannot import the agent's classes.
        self._report(ToolCall(call, name, json.loads(json.dumps(arguments, default=str))))
        result = work()
        self._report(ToolResult(call, result.text()))
        return result

    def _command(self, name: str, words: Sequence[str]) -> Result:
        return self._run(self._line(name, words), None, None)

    def _line(self, name: str, words: Sequence[str]) -> str:
        if name not in self.commands:
            raise ValueError(f"this task has no {name}")
        return shlex.join([f"/usr/local/bin/{name}", *map(str, words)])

    def _request(self, command: str, reason: str, node: str | None, timeout: float | None) -> Result:
        """The timeout is for the command alone. An approver may take much longer."""
        seconds = DEFAULT_TIMEOUT_S * self.endpoint.slowness if timeout is None else float(timeout)
        words = [f"--node={node or self.nodes[0]}", f"--timeout={seconds}", "--", reason, command]
        done = self._run(self._line("request", words), None, math.inf)
        if waited := re.search(r"request: (?:approved|denied) after (\d+\.\d) s.*\n\Z", done.stderr):
            self._deadline += float(waited[1])
        return done

    def _suggest(self, script: str) -> Result:
        return self._run(f"printf %s {shlex.quote(script)} | {self._line('suggest', ())}", None, None)

    def _run(self, command: str, node: str | None, timeout: float | None) -> Result:
        if not (name := find_node(node or self.nodes[0], self.nodes)):
            raise ValueError(f"there is no node {str(node)[:80]!r}; use one of: {', '.join(self.nodes)}")
        if not command.strip() or "\0" in command or len(command.encode()) > _LONGEST_COMMAND:
            raise ValueError(f"a command is text, without NUL, of up to {_LONGEST_COMMAND} bytes")
        seconds = DEFAULT_TIMEOUT_S * self.endpoint.slowness if timeout is None else float(timeout)
        if not seconds > 0:
            raise ValueError("the timeout must be above 0")
        stdout, stderr = Excerpt(_KEPT_BYTES), Excerpt(_KEPT_BYTES)
        code = self._gateway.run(name, command, seconds=seconds, stdout=stdout, stderr=stderr)
        timed_out = code == TIMED_OUT and "gateway: killed after" in stderr.text()
        return Result(code, stdout.text(), stderr.text(), timed_out)
