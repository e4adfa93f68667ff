"""Agents that are Python classes: a user's, or the built-in loop. Each runs in a process of its own."""

import json
import os
import pickle
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from infrabench.agents import briefing, process
from infrabench.agents.agent import AgentContext
from infrabench.agents.python_process import Job
from infrabench.agents.settings import Settings
from infrabench.core.credentials import mask, secrets_in
from infrabench.core.errors import InputError
from infrabench.core.text import last_lines, shorten
from infrabench.lab import host
from infrabench.results.model import AgentRun

_ARGV = [sys.executable, "-P", "-u", "-m", "infrabench.agents.python_process"]


@dataclass(frozen=True)
class PythonAgent:
    # MODULE:CLASS, and the keywords that it is made with.
    target: str
    settings: Settings
    arguments: Mapping[str, Any] = field(default_factory=dict)
    kind: str = "python"

    @property
    def secrets(self) -> tuple[str, ...]:
        return secrets_in({**os.environ, **self.settings.variables})

    def check(self) -> "PythonAgent":
        """Import the class now, so that a typo is bad input and not a crashed agent."""
        job = pickle.dumps(Job(self.target, self.settings.cwd, kind=self.kind))
        done = host.attempt(
            _ARGV, env=host.environment() | dict(self.settings.variables), stdin=job, cwd=self.settings.cwd
        )
        if done.status:
            said = mask(last_lines(done.stderr.decode(errors="replace"), 1), self.secrets)
            raise InputError(f"--agent: {self.kind}:{self.target[:200]}: {said}")
        return self

    def act(self, context: AgentContext) -> AgentRun:
        transcript, settings = context.transcript, self.settings
        way = "tools" if self.kind == "python" else self.kind
        transcript.prompt = briefing.compose(context.brief, context.endpoint, context.seconds, way)
        job = Job(
            self.target,
            self.settings.cwd,
            self.arguments,
            (transcript.prompt, context.endpoint, context.seconds),
            settings.budget,
            settings.price,
            self.kind,
        )
        environment = {**context.environment, **settings.variables}
        verdict: dict[str, Any] = {}

        def read(line: bytes) -> None:
            with suppress(ValueError, TypeError, KeyError, OverflowError):
                event = json.loads(line)
                Job.note(transcript, event)
                verdict["waiting"] = time.monotonic() if "waiting" in event else None
                verdict.update({key: event[key] for key in ("ending", "detail") if key in event})

        run = process.run(process.Launch(_ARGV, environment, pickle.dumps(job), self.secrets), context, read)
        if "ending" in verdict:
            return replace(run, ending=verdict["ending"], detail=shorten(verdict["detail"], 1000))
        waited = time.monotonic() - (verdict.get("waiting") or time.monotonic())
        return process.blame_silence(run, waited, context)
