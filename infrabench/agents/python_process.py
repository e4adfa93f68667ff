"""The process in which a Python agent runs. It reads a pickled `Job`, and writes an event to each line."""

import importlib
import importlib.util
import json
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from infrabench.agents.api import ProviderError, Session
from infrabench.agents.settings import Budget
from infrabench.recording.gateway.endpoint import SshEndpoint
from infrabench.results.model import Handover
from infrabench.results.transcript import Price, Tokens, Transcript


class Stop(BaseException):
    """Ends the agent, with an ending and its detail. Not an `Exception`, which the agent might catch."""


@dataclass(frozen=True)
class Job:
    target: str
    cwd: Path
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # The brief, the entrance and the seconds. Without them, the class is only imported.
    session: tuple[str, SshEndpoint, float] | None = None
    budget: Budget = field(default_factory=Budget)
    price: Price | None = None
    # Whose interface the class has: "python" or "aiopslab".
    kind: str = "python"

    @staticmethod
    def note(transcript: Transcript, event: Mapping[str, Any]) -> None:
        if "step" in event:
            transcript.begin()
            transcript.say(event["step"])
            transcript.say(event.get("reasoning", ""), reasoning=True)
            transcript.spend(event["tokens"] and Tokens.of(*event["tokens"]), event.get("cost_usd"))
        elif "call" in event:
            if event.get("alone"):
                transcript.begin()
            transcript.call(event["call"], event["name"], event["arguments"])
        elif "answer" in event:
            transcript.answer(event["answer"], event["result"])
        elif "claim" in event:
            transcript.handover = Handover(event["claim"], event["note"][:65536])
        elif "model" in event:
            transcript.model = event["model"]


class _Reporter:
    """Writes the events, and stops the agent at its budget."""

    def __init__(self, job: Job) -> None:
        self._events = os.fdopen(os.dup(1), "w", buffering=1)
        os.dup2(2, 1)  # what the agent prints goes to its log
        self._budget = job.budget
        self._account = Transcript(job.price)
        self._has_turns = False
        self._turn = threading.Lock()

    def tell(self, event: Mapping[str, Any]) -> None:
        with self._turn:
            self._has_turns |= "step" in event
            if "call" in event and not self._has_turns:
                event = {**event, "alone": True}
            # Before more is spent, and not once it has been: a turn that is paid for may still end the work.
            spends = "waiting" in event or ("call" in event and event["name"] not in ("finish", "submit"))
            more = int("waiting" in event or "alone" in event)
            if spends and (limit := self._budget.spent(self._account.usage(), more)):
                raise Stop("limit-reached", limit)
            Job.note(self._account, event)
            self._events.write(json.dumps(event) + "\n")


def _load(job: Job) -> Any:
    module_name, _, name = job.target.rpartition(":")
    sys.dont_write_bytecode = True
    os.chdir(job.cwd)
    if module_name.lower().endswith(".py"):
        path = Path(module_name).expanduser().resolve()
        sys.path.insert(0, str(path.parent))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        if not (spec and spec.loader and path.is_file()):
            raise FileNotFoundError(f"no file {path}")
        module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        if not job.arguments:  # the built-in loop must not import what happens to lie here
            sys.path.insert(0, str(job.cwd))
        module = importlib.import_module(module_name)
    if job.kind == "aiopslab":
        from infrabench.agents.aiopslab.adapter import adapted

        return adapted(getattr(module, name, None), f"{module_name} has no class {name}")
    if not callable(getattr(getattr(module, name, None), "run", None)):
        raise TypeError(f"{module_name} has no class {name} with a method run(self, session)")
    return getattr(module, name)


def main() -> None:
    job: Job = pickle.load(sys.stdin.buffer)
    reporter = _Reporter(job)
    if job.session is None:
        try:
            _load(job)
        except Exception as error:
            frames = [f for f in traceback.extract_tb(error.__traceback__)[2:] if f.filename[0] != "<"]
            own = [f"{f.filename}:{f.lineno}: " for f in frames if "importlib" not in f.filename]
            remedy = "correct it, or name it as MODULE:CLASS or FILE.py:CLASS"
            sys.exit(f"{''.join(own[-1:])}{type(error).__name__}: {' '.join(str(error).split())}; {remedy}")
        return
    try:
        _load(job)(**job.arguments).run(Session(*job.session, reporter.tell))
    except Stop as stop:
        reporter.tell({"ending": stop.args[0], "detail": stop.args[1]})
    except ProviderError as error:
        reporter.tell({"ending": "provider-failed", "detail": str(error)})
    sys.stdout.flush()
    os._exit(0)  # a thread that the agent left must not use up its window


if __name__ == "__main__":
    from infrabench.agents.python_process import main as imported

    imported()
