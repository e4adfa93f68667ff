"""From `--agent` to an agent."""

from pathlib import Path

from infrabench.agents.agent import Agent, Noop
from infrabench.agents.human import Human
from infrabench.agents.script import Script
from infrabench.core.errors import InputError
from infrabench.core.files import files_under
from infrabench.core.text import decode, suggest
from infrabench.scenario.document import read_text
from infrabench.scenario.model import Scenario

_KINDS = ("oracle", "noop", "human", "control:NAME", "script:FILE")


def choose(spec: str, scenario: Scenario) -> Agent:
    kind, colon, argument = spec.partition(":")
    match kind.lower(), bool(colon):
        case "noop", False:
            return Noop()
        case "human", False:
            return Human()
        case "script", True:
            file = Path.home() / argument[2:] if argument.startswith("~/") else Path(argument)
            return Script({"script": read_text(file).encode()}, "script")
        case "oracle", _:
            scripts, name = scenario.solutions, argument.lower() or "solve"
        case "control", True:
            scripts, name = {name: c.script for name, c in scenario.controls.items()}, argument.lower()
        case _:
            raise InputError(f"--agent: {spec[:80]!r} is not an agent; {suggest(spec, _KINDS)}")
    if name not in scripts:
        raise InputError(f"--agent: {scenario.name} has no {spec[:80]!r}; {suggest(name, scripts)}")
    return _own_script(scenario, scripts[name])


def _own_script(scenario: Scenario, main: Path) -> Script:
    """With its folder and the solution's: a control is usually the reference fix with a step left out."""
    files = {}
    for folder in {main.parent, scenario.solutions["solve"].parent}:
        for file in files_under(folder):
            data = file.read_bytes()
            name = f"{folder.name.lower()}/{file.relative_to(folder)}"
            files[name] = decode(data).encode() if file.suffix.lower() in (".sh", ".py") else data
    return Script(files, f"{main.parent.name.lower()}/{main.name}")
