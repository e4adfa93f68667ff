"""From `--agent KIND[:ARGUMENT]` to an agent, through the entry point group `infrabench.agents`."""

from collections.abc import Callable
from dataclasses import dataclass

from infrabench import plugins
from infrabench.agents.agent import Agent
from infrabench.agents.settings import Settings
from infrabench.core.errors import InputError
from infrabench.core.text import suggest
from infrabench.scenario.model import Scenario


@dataclass(frozen=True)
class AgentRequest:
    kind: str
    # What follows the colon. None without one.
    argument: str | None
    scenario: Scenario
    settings: Settings


@dataclass(frozen=True)
class AgentKind:
    """What an entry point names."""

    # Raises `InputError` for an argument that it cannot use.
    create: Callable[[AgentRequest], Agent]
    # The placeholder for its argument, such as "FILE". Empty if it takes none.
    argument: str = ""
    is_argument_optional: bool = False


def choose(spec: str, scenario: Scenario, settings: Settings | None = None) -> Agent:
    name, colon, argument = spec.partition(":")
    name = name.lower()
    kind = _kind(name) if name in plugins.names("agents") else None
    if not kind or not (kind.argument if colon else kind.is_argument_optional or not kind.argument):
        raise not_an_agent(spec)
    return kind.create(AgentRequest(name, argument if colon else None, scenario, settings or Settings()))


def not_an_agent(spec: str) -> InputError:
    kinds = {name: _kind(name) for name in plugins.names("agents")}
    usages = [
        f"{name}:{kind.argument}" if kind.argument and not kind.is_argument_optional else name
        for name, kind in kinds.items()
    ]
    return InputError(f"--agent: {spec[:80]!r} is not an agent; {suggest(spec, usages)}")


def _kind(name: str) -> AgentKind:
    kind: AgentKind = plugins.load("agents", name)
    return kind
