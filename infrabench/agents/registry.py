"""Turns `--agent KIND[:ARGUMENT]` into an agent, through the entry point group `infrabench.agents`."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from infrabench import plugins
from infrabench.agents.agent import Agent
from infrabench.agents.settings import Settings
from infrabench.core.errors import InputError
from infrabench.core.text import suggest
from infrabench.scenario.model import Scenario


@dataclass(frozen=True)
class AgentRequest:
    kind: str
    # The text after the colon, or None if there is no colon.
    argument: str | None
    scenario: Scenario
    settings: Settings


@dataclass(frozen=True)
class AgentKind:
    """The object that an entry point names. Only `create` is required."""

    # Raises `InputError` for an argument that it cannot use.
    create: Callable[[AgentRequest], Agent]
    # The placeholder for the argument, such as "FILE". Empty if the kind takes no argument.
    argument: str = ""
    _: KW_ONLY
    is_argument_optional: bool = False
    # The options of `run` that the agent reads from `Settings`: any of `settings.OPTIONS`, and "access".
    options: Collection[str] = ()
    # The agent runs in a `Sandbox`, so hidden files are not sent to a worker for it.
    is_sandboxed: bool = False
    # A person or another program must take part. Such trials run one at a time and on this machine, and
    # are never retried or skipped as finished.
    is_interactive: bool = False
    # One agent may serve all trials of a scenario. Otherwise `create` is called for each trial.
    is_reusable: bool = False
    # `create` needs nothing that only a worker has, so it is also called before any trial is sent there.
    is_portable: bool = False
    # Returns the file that an argument begins with, or "". That file is sent to workers wherever it is.
    main_file: Callable[[str], str] = lambda argument: ""
    # Returns the agent's other files and folders, which may be relative to `cwd`. These files and the main
    # file are part of the setup digest. Those below `cwd` are sent to workers.
    other_files: Callable[[str, Path], Iterable[Path]] = lambda argument, cwd: ()
    # The environment variables that begin with one of these are sent to workers, even without `--env`.
    variable_prefixes: tuple[str, ...] = ()


def kind_of(spec: str) -> AgentKind:
    name = spec.partition(":")[0].lower()
    if name not in plugins.names("agents"):
        raise not_an_agent(spec)
    kind: AgentKind = plugins.load("agents", name)
    return kind


def choose(spec: str, scenario: Scenario, settings: Settings | None = None) -> Agent:
    name, colon, argument = spec.partition(":")
    kind = kind_of(spec)
    if not (kind.argument if colon else kind.is_argument_optional or not kind.argument):
        raise not_an_agent(spec)
    deployment = (settings or Settings()).deployment
    for option, value in {
        "system_prompt": deployment.system_prompt,
        "model_option": deployment.model_options,
    }.items():
        if value and option not in kind.options:
            raise InputError(f"{option}: {name.lower()} takes no such option; leave it out")
    request = AgentRequest(name.lower(), argument if colon else None, scenario, settings or Settings())
    return kind.create(request)


def not_an_agent(spec: str) -> InputError:
    kinds = {name: kind_of(name) for name in plugins.names("agents")}
    usages = [
        f"{name}:{kind.argument}" if kind.argument and not kind.is_argument_optional else name
        for name, kind in kinds.items()
    ]
    return InputError(f"--agent: {spec[:80]!r} is not an agent; {suggest(spec, usages)}")
