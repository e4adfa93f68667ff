"""From `--agent` to an agent."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from infrabench.agents.agent import Agent, Noop
from infrabench.agents.clis.claude_code import ClaudeCode
from infrabench.agents.clis.cli import Cli, CliAgent
from infrabench.agents.clis.codex import Codex
from infrabench.agents.clis.gemini import Gemini
from infrabench.agents.clis.opencode import Opencode
from infrabench.agents.command import Command
from infrabench.agents.human import Human
from infrabench.agents.observer import Observer
from infrabench.agents.python_agent import PythonAgent
from infrabench.agents.script import PackagedSolution, Script
from infrabench.agents.settings import Settings
from infrabench.core.errors import InputError
from infrabench.core.files import files_under
from infrabench.core.text import runnable_script, suggest
from infrabench.scenario.document import read_script
from infrabench.scenario.model import Scenario
from infrabench.tasks.diagnosis import answer
from infrabench.tasks.diagnosis.telemetry.evidence import query_for

_CLIS: dict[str, type[Cli]] = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "gemini-cli": Gemini,
    "opencode": Opencode,
}
SANDBOXED = ("cmd", *_CLIS)
_KINDS = (
    *(
        "oracle",
        "noop",
        "observer",
        "human",
        "control:NAME",
        "script:FILE",
        "cmd:COMMAND",
        "python:MODULE:CLASS",
    ),
    *("aiopslab:MODULE:CLASS", "openai:MODEL", "anthropic:MODEL", *_CLIS),
)
_LOOP_STEPS = 100


def choose(spec: str, scenario: Scenario, settings: Settings | None = None) -> Agent:
    settings = settings or Settings()
    kind, colon, argument = spec.partition(":")
    kind = kind.lower()
    match kind, bool(colon):
        case "noop", False:
            return Noop()
        case "observer", False:
            return Observer(tuple(node.name for node in scenario.nodes))
        case "human", False:
            return Human()
        case "script", True:
            file = Path.home() / argument[2:] if argument.startswith("~/") else Path(argument)
            return Script({"script": read_script(file)}, "script")
        case "cmd", True:
            return Command(argument, settings)
        case "python", True if all(argument.rpartition(":")):
            return PythonAgent(argument, settings).check()
        case "aiopslab", True if all(argument.rpartition(":")):
            budget = replace(settings.budget, steps=settings.budget.steps or _LOOP_STEPS)
            return PythonAgent(argument, replace(settings, budget=budget), kind=kind).check()
        case "oracle", False if scenario.wants_answer:
            return _answer_key(scenario)
        case "oracle" | "control", True if scenario.wants_answer:
            raise InputError(f"--agent: {spec[:80]!r} is a fix, and submits no answer; leave out --task")
        case "openai" | "anthropic", True if argument:
            return _loop(kind, argument, settings)
        case _ if kind in _CLIS:
            return CliAgent(_CLIS[kind], argument or None, settings)
        case "oracle", False if scenario.package:
            if "solve" not in scenario.solutions:
                raise InputError(
                    f"--agent: {scenario.name} has no solution/solve.sh, and so no oracle; name another"
                )
            return PackagedSolution.of(scenario.solutions["solve"].name, scenario.package.solution_variables)
        case "oracle" | "control", True if scenario.package:
            raise InputError(f"--agent: a task package has no {spec[:80]!r}; use oracle, noop or script:FILE")
        case "oracle", _:
            scripts, name = scenario.solutions, argument.lower() or "solve"
        case "control", True:
            scripts, name = {name: c.script for name, c in scenario.controls.items()}, argument.lower()
        case _:
            raise InputError(f"--agent: {spec[:80]!r} is not an agent; {suggest(spec, _KINDS)}")
    if name not in scripts:
        raise InputError(f"--agent: {scenario.name} has no {spec[:80]!r}; {suggest(name, scripts)}")
    return _own_script(scenario, scripts[name])


def _loop(provider: str, model: str, settings: Settings) -> PythonAgent:
    variables, prefix = {**os.environ, **settings.variables}, provider.upper()
    ways = (f"{prefix}_API_KEY", f"{prefix}_AUTH_TOKEN", f"{prefix}_BASE_URL")
    if not (settings.base_url or any(variables.get(name) for name in ways)):
        raise InputError(
            f"--agent: ${ways[0]} is unset; export it and run sudo with --preserve-env={ways[0]}, "
            "or give a local server with --base-url"
        )
    if settings.budget.cost_usd is not None and not settings.price:
        raise InputError(f"--max-cost: {provider}'s API reports no cost; add --price IN,OUT")
    budget = replace(settings.budget, steps=settings.budget.steps or _LOOP_STEPS)
    arguments = {"provider": provider, "model": model, "base_url": settings.base_url}
    return PythonAgent("infrabench.agents.llm.loop:Loop", replace(settings, budget=budget), arguments)


def _answer_key(scenario: Scenario) -> Script:
    """It is told the truth and the chain, and so proves the grader, and not that the answer can be found."""
    own = scenario.diagnosis
    queries = [query_for(item) for item in own.chain] or [["alerts"]] * own.has_telemetry
    lines = [
        *(["telemetry", *words] for words in queries),
        ["submit", *answer.key(scenario.task_options.task, own.truth)],
    ]
    return Script({"script": "\n".join(["set -e", *map(shlex.join, lines), ""]).encode()}, "script")


def _own_script(scenario: Scenario, main: Path) -> Script:
    """With its folder and the solution's: a control is usually the reference fix with a step left out."""
    files = {}
    for folder in {main.parent, scenario.solutions["solve"].parent}:
        for file in files_under(folder):
            data = file.read_bytes()
            name = f"{folder.name.lower()}/{file.relative_to(folder)}"
            files[name] = runnable_script(data, file) if file.suffix.lower() in (".sh", ".py") else data
    return Script(files, f"{main.parent.name.lower()}/{main.name}")
