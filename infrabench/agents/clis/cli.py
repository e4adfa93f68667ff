"""What the coding CLIs have in common."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from infrabench.agents import briefing, installed, model_options, process, stop_reasons
from infrabench.agents.agent import AgentContext
from infrabench.agents.events import Stopped
from infrabench.agents.provider_waits import ProviderWaits
from infrabench.agents.sandbox import Sandbox
from infrabench.agents.settings import Settings
from infrabench.core.errors import InputError
from infrabench.core.text import shorten
from infrabench.results import price_table
from infrabench.results.model import AgentRun
from infrabench.results.transcript import Transcript

# Most CLIs leave their version out of their stream, so this puts it first.
_WITH_VERSION = r"""
version=$("$0" --version </dev/null 2>/dev/null | grep -oE '[0-9]+(\.[0-9A-Za-z-]+)+' | head -n 1)
printf '{"type": "version", "version": "%s"}\n' "$version"
exec "$0" "$@"
"""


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
    # The keys of `--model-option` that it has a setting for.
    options: ClassVar[tuple[str, ...]]
    counts_each_turn: ClassVar[bool] = True

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        # The provider's last error. It is cleared when the provider answers again.
        self.outage = ""
        # Why the CLI or its model has stopped by itself, if it did not finish.
        self.stopped: Stopped | None = None
        # The seconds that it has just begun to wait, before it sends a request again.
        self.retry_s = 0.0
        # True once the CLI has reported its totals. It is then too late to stop it.
        self.has_ended = False

    @property
    def awaits_model(self) -> bool:
        calls = self.transcript.steps[-1].calls if self.transcript.steps else ()
        return bool(calls) and all(call.result is not None for call in calls)

    def reports_cost(self, settings: Settings) -> bool:
        return False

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
        model_options.require_among(settings.deployment.model_options, kind.options, kind.program)
        cli = kind(Transcript())
        start = cli.start(model, settings)  # this raises for unsupported settings
        self._priced_as = price_table.provider_at(settings.base_url, start.provider)
        if not cli.reports_cost(settings):
            settings.require_price(self._priced_as, model)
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
        transcript.model, transcript.provider = self._model, self._priced_as
        transcript.prompt = briefing.compose(context.brief, context.endpoint, context.seconds, "ssh")
        cli = self._kind(transcript)
        start = cli.start(self._model, self._settings)

        budget, last_output = self._settings.budget, time.monotonic()
        if not cli.counts_each_turn and (budget.tokens or budget.cost_usd is not None):
            context.events.note(
                f"{cli.program} reports tokens only at its end, so only --max-steps can stop it"
            )

        waits = ProviderWaits(context.clock)

        def read(line: bytes) -> str:
            nonlocal last_output
            last_output = time.monotonic() if line else last_output
            with suppress(ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
                if (event := json.loads(line))["type"] == "version":
                    transcript.version = str(event["version"]) or None
                cli.read(event)
            waits.begin(cli.retry_s)
            cli.retry_s = 0
            return "" if cli.has_ended else budget.spent(transcript.usage())

        argv = ["/bin/sh", "-c", _WITH_VERSION, str(self._program), *start.arguments]
        with (
            closing(waits),
            self._sandbox.launch(
                argv, context, transcript.prompt, variables=start.variables, files=start.files
            ) as launch,
        ):
            run = process.run(launch, context, read)
        if run.ending == "limit-reached":
            return run
        if stopped := stop_reasons.of_error(cli.outage) or cli.stopped:
            return replace(run, ending=stopped.ending, detail=stopped.detail)
        if cli.awaits_model and not cli.outage:
            run = process.blame_slow_model(run, time.monotonic() - last_output, context)
        if cli.outage or not transcript.count:  # without a reply from the model, the agent is not at fault
            detail = cli.outage or f"{self._kind.program} never got an answer; see logs/agent.log"
            return replace(run, ending="provider-failed", detail=shorten(detail, 500))
        return run
