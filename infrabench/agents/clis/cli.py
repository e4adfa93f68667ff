"""What the coding CLIs have in common."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from infrabench.agents import briefing, installed, process
from infrabench.agents.agent import AgentContext
from infrabench.agents.sandbox import Sandbox
from infrabench.agents.settings import Settings
from infrabench.core.errors import InputError
from infrabench.core.text import shorten
from infrabench.results.model import AgentRun
from infrabench.results.transcript import Transcript

_TOO_LONG = re.compile(r"context.{0,20}(length|window|overflow)|prompt is too long", re.IGNORECASE)


@dataclass(frozen=True)
class Start:
    """The prompt comes on standard input."""

    arguments: list[str]
    variables: Mapping[str, str] = field(default_factory=dict)
    # The paths are relative to the CLI's home folder.
    files: Mapping[str, str] = field(default_factory=dict)
    # The provider of the model's API. With None, the API keys among the variables decide.
    provider: str | None = None


class Cli(ABC):
    """One run of one CLI."""

    program: ClassVar[str]
    package: ClassVar[str]
    key: ClassVar[str]
    reports_cost: ClassVar[bool] = False
    counts_each_turn: ClassVar[bool] = True

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        # The provider's last error. It is cleared when the provider answers again.
        self.outage = ""
        # A limit that the CLI itself stopped at.
        self.limit = ""
        # True once the CLI has reported its totals. It is then too late to stop it.
        self.has_ended = False

    @property
    def awaits_model(self) -> bool:
        calls = self.transcript.steps[-1].calls if self.transcript.steps else ()
        return bool(calls) and all(call.result is not None for call in calls)

    @abstractmethod
    def start(self, model: str | None, settings: Settings) -> Start: ...

    @abstractmethod
    def read(self, event: Any) -> None:
        """Process one event of the CLI's stream. This may raise if the event has an unexpected shape."""


class CliAgent:
    def __init__(self, kind: type[Cli], model: str | None, settings: Settings) -> None:
        self._program = installed.find(
            kind.program, settings.cwd, f"run `npm install -g {kind.package}`, and keep it on sudo's PATH"
        )
        if not settings.variables:
            raise InputError(
                f"--agent: {kind.program} gets only the variables that you pass; add --env {kind.key}"
            )
        if settings.budget.cost_usd is not None and not (settings.price or kind.reports_cost):
            raise InputError(f"--max-cost: {kind.program} reports no cost; add --price IN,OUT")
        start = kind(Transcript()).start(model, settings)  # this raises for unsupported settings
        self._kind = kind
        self._model = model
        self._settings = settings
        self._sandbox = Sandbox.around([self._program], settings, provider=start.provider)
        if not self._sandbox.reach.endpoints:
            raise InputError(
                f"--agent: {kind.program} can reach only its model's API, and its address is unknown; "
                "add --allow-host HOST, or --base-url"
            )
        self.secrets = self._sandbox.secrets

    def act(self, context: AgentContext) -> AgentRun:
        transcript = context.transcript
        transcript.model, transcript.version = self._model, "unknown"
        transcript.prompt = briefing.compose(context.brief, context.endpoint, context.seconds, "ssh")
        cli = self._kind(transcript)
        start = cli.start(self._model, self._settings)

        budget, last_output = self._settings.budget, time.monotonic()
        if not cli.counts_each_turn and (budget.tokens or budget.cost_usd is not None):
            context.events.note(
                f"{cli.program} reports tokens only at its end, so only --max-steps can stop it"
            )

        def read(line: bytes) -> str:
            nonlocal last_output
            last_output = time.monotonic() if line else last_output
            with suppress(ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
                cli.read(json.loads(line))
            return "" if cli.has_ended else budget.spent(transcript.usage())

        argv = [str(self._program), *start.arguments]
        with self._sandbox.launch(
            argv, context, transcript.prompt, variables=start.variables, files=start.files
        ) as launch:
            run = process.run(launch, context, read)
        if run.ending == "limit-reached":
            return run
        if cli.limit or _TOO_LONG.search(cli.outage):
            return replace(run, ending="limit-reached", detail=cli.limit or "the model's context window")
        if cli.awaits_model and not cli.outage:
            run = process.blame_slow_model(run, time.monotonic() - last_output, context)
        if cli.outage or not transcript.count:  # without a reply from the model, the agent is not at fault
            detail = cli.outage or f"{self._kind.program} never got an answer; see logs/agent.log"
            return replace(run, ending="provider-failed", detail=shorten(detail, 500))
        return run
