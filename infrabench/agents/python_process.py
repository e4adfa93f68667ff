"""The process in which a Python agent runs. It receives a `Job`, and sends the agent's events."""

import importlib
import importlib.util
import multiprocessing
import os
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from infrabench.agents import stop_reasons, tools
from infrabench.agents.aiopslab import environment as aiopslab_environment
from infrabench.agents.api import ProviderError, Session
from infrabench.agents.deployment import NO_DEPLOYMENT, Deployment
from infrabench.agents.events import AgentEvent, ModelRequest, Stop, Stopped, ToolCall, TranscriptWriter
from infrabench.agents.settings import Budget
from infrabench.core.ipc import Channel
from infrabench.recording.gateway.endpoint import SshEndpoint
from infrabench.results.transcript import Price, Transcript


@dataclass(frozen=True)
class Job:
    target: str
    # The interface of the class: "python" or "aiopslab".
    kind: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # The brief, the gateway and the time limit in seconds. With None, the class is only imported.
    session: tuple[str, SshEndpoint, float] | None = None
    budget: Budget = field(default_factory=Budget)
    price: Price | None = None
    # For the price table: the provider and the model.
    priced_as: tuple[str | None, str | None] = (None, None)
    deployment: Deployment = NO_DEPLOYMENT


class _Reporter:
    """Sends the events, and stops the agent when its budget is spent."""

    def __init__(self, job: Job, channel: Channel[AgentEvent, Job]) -> None:
        self._channel = channel
        self._budget = job.budget
        provider, model = job.priced_as
        self._writer = TranscriptWriter(Transcript(job.price, model=model, provider=provider))
        self._lock = multiprocessing.get_context("fork").Lock()  # the agent may use threads, or fork

    def report(self, event: AgentEvent) -> None:
        with self._lock:
            # The budget is checked before more is spent. A turn that is paid for may still end the work.
            asks_model = isinstance(event, ModelRequest)
            if asks_model or (isinstance(event, ToolCall) and not tools.ends_work(event.name)):
                more_steps = int(asks_model or not self._writer.has_replies)
                if limit := self._budget.spent(self._writer.transcript.usage(), more_steps):
                    raise Stop(Stopped("limit-reached", limit))
            self._channel.send(self._writer.add(event))


def _load(job: Job) -> Any:
    module_name, _, name = job.target.rpartition(":")
    sys.dont_write_bytecode = True
    del sys.argv[1:]  # the module may parse them
    cwd = Path.cwd()
    if job.kind == "aiopslab":
        aiopslab_environment.prepare(is_trial=job.session is not None)
    if module_name.lower().endswith(".py"):
        path = (cwd / Path(module_name).expanduser()).resolve()
        sys.path.insert(0, str(path.parent))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        if not (spec and spec.loader and path.is_file()):
            raise FileNotFoundError(f"no file {path}")
        module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        if not job.arguments:  # the built-in loop must not import files from the current folder
            sys.path.insert(0, str(cwd))
        module = importlib.import_module(module_name)
    if job.kind == "aiopslab":
        from infrabench.agents.aiopslab.adapter import adapted

        return adapted(getattr(module, name, None), f"{module_name} has no class {name}")
    if not callable(getattr(getattr(module, name, None), "run", None)):
        raise TypeError(f"{module_name} has no class {name} with a method run(self, session)")
    return getattr(module, name)


def main(channel: Channel[AgentEvent, Job]) -> None:
    job = channel.receive()
    if job.session is None:
        try:
            _load(job)
        except Exception as error:
            frames = [f for f in traceback.extract_tb(error.__traceback__)[2:] if f.filename[0] != "<"]
            places = [f"{f.filename}:{f.lineno}: " for f in frames if "importlib" not in f.filename]
            remedy = "correct it, or name it as MODULE:CLASS or FILE.py:CLASS"
            sys.exit(
                f"\n{''.join(places[-1:])}{type(error).__name__}: {' '.join(str(error).split())}; {remedy}"
            )
        return
    reporter = _Reporter(job, channel)
    try:
        _load(job)(**job.arguments).run(Session(*job.session, reporter.report, job.deployment))
    except Stop as stop:
        reporter.report(stop.event)
    except ProviderError as error:
        reporter.report(stop_reasons.of_error(str(error)) or Stopped("provider-failed", str(error)))
    sys.stdout.flush()
    os._exit(0)  # a thread that the agent left running must not keep the window open
