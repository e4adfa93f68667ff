"""The built-in loop as an agent. Its requests are made in a separate process, which has its variables."""

import os
import subprocess
import threading
from dataclasses import asdict

from infrabench.agents import model_options, process
from infrabench.agents.agent import AgentContext
from infrabench.agents.llm.providers import PROVIDERS, ModelChoice
from infrabench.agents.python_agent import PythonAgent
from infrabench.agents.settings import Settings
from infrabench.core import ipc
from infrabench.core.credentials import mask
from infrabench.core.errors import HostError, InputError
from infrabench.core.files import digest
from infrabench.lab import host
from infrabench.results import price_table
from infrabench.results.model import AgentRun

_PREFLIGHT_S = 600
# The digests of the models and variables whose preflight has passed in this process.
_passed: set[str] = set()
_preflight_lock = threading.Lock()

_Verdict = InputError | HostError | None


class ModelAgent:
    def __init__(self, kind: str, model: str, settings: Settings) -> None:
        provider, variables = PROVIDERS[kind], {**os.environ, **settings.variables}
        base_url = settings.base_url or variables.get(provider.url) or None
        if provider.needs_url and not base_url:
            raise InputError(f"--agent: {kind} needs its server's address; add --base-url URL")
        if provider.keys and not (base_url or provider.key(variables)):
            raise InputError(
                f"--agent: ${provider.keys[0]} is unset; export it and run sudo with "
                f"--preserve-env={provider.keys[0]}, or give a local server with --base-url"
            )
        options = settings.deployment.model_options
        unused = [] if kind in ("openai", "azure") else ["api"]
        model_options.require_among(options, [key for key in model_options.KEYS if key not in unused], kind)
        self._choice = ModelChoice(kind, model, base_url, options)
        self._variables = {**host.environment(), **settings.variables}
        # The table has no provider of a local server's name, so such a model gets no price from it.
        self._priced_as = price_table.provider_at(base_url, provider.priced_as or kind)
        settings.require_price(self._priced_as, model)
        self._loop = PythonAgent("infrabench.agents.llm.loop:Loop", settings, {"choice": self._choice})
        self.secrets = self._loop.secrets

    def preflight(self) -> None:
        identity = digest(asdict(self._choice), self._variables)
        with _preflight_lock:
            if identity in _passed:
                return
            if error := self._verdict():
                name = f"{self._choice.provider}:{self._choice.model}"
                raise type(error)(mask(f"--agent: {name[:200]}: {error}", self.secrets))
            _passed.add(identity)

    def act(self, context: AgentContext) -> AgentRun:
        context.transcript.model, context.transcript.provider = self._choice.model, self._priced_as
        return self._loop.act(context)

    def _verdict(self) -> _Verdict:
        child, channel = ipc.spawn(_check, env=self._variables, output=subprocess.DEVNULL)
        with child, channel:
            try:
                channel.send(self._choice)
                return channel.receive(_PREFLIGHT_S)
            except OSError as error:
                return HostError(f"a test request failed: {error}; check the model's server")
            finally:
                process.kill(child)


def _check(channel: ipc.Channel[_Verdict, ModelChoice]) -> None:
    from infrabench.agents.llm import preflight

    try:
        preflight.check(channel.receive())
        channel.send(None)
    except (InputError, HostError) as error:
        channel.send(error)
