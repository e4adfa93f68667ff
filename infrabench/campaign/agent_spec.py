"""An agent as a campaign names it: what runs, with which options, and from which files."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from infrabench.agents import command
from infrabench.agents.agent import Agent
from infrabench.agents.bundled import SANDBOXED
from infrabench.agents.registry import choose
from infrabench.agents.settings import Settings
from infrabench.core.credentials import is_secret_name, secrets_in
from infrabench.core.errors import InputError
from infrabench.core.files import digest
from infrabench.scenario.model import Scenario

_METERED = ("price", "max_steps", "max_tokens", "max_cost")
OPTIONS = ("env", "share", "base_url", "allow_host", *_METERED)
# These take no options.
_PLAIN = ("oracle", "noop", "observer", "control", "script", "human")
_NOT_CONTENT = {"__pycache__", ".git", ".venv", "node_modules"}
_LARGEST_HASHED = 16 << 20
_MOST_FILES = 10_000


@dataclass(frozen=True)
class AgentSpec:
    name: str
    # As for --agent.
    spec: str
    settings: Settings = field(default_factory=Settings)
    # What its relative paths are relative to.
    cwd: Path = field(default_factory=Path.cwd)
    # Where in a campaign file it stands, as an error would begin.
    source: str = ""

    @property
    def kind(self) -> str:
        return self.spec.partition(":")[0].lower()

    @property
    def is_sandboxed(self) -> bool:
        return self.kind in SANDBOXED

    def takes(self, option: str) -> bool:
        """One of `OPTIONS`. Nothing counts a command's turns, tokens or cost."""
        if option == "allow_host":
            return self.is_sandboxed
        return self.kind not in _PLAIN and not (self.kind == "cmd" and option in _METERED)

    def agent(self, scenario: Scenario, hidden: Sequence[Path], out: Path) -> Agent:
        """Call it before any trial runs: it changes the process's folder for a moment."""
        settings = replace(
            self.settings, hidden=tuple(path.absolute() for path in hidden), out=out.absolute()
        )
        try:
            with contextlib.chdir(self.cwd):
                return choose(self.spec, scenario, settings)
        except InputError as error:
            said = str(error).removeprefix("--agent: ") if self.source else str(error)
            raise InputError(self.source + said) from None

    def files(self, out: Path) -> list[Path]:
        """Its script or module, and what is shared with it; but nothing that the campaign itself writes."""
        argument = self.spec.partition(":")[2]
        named = [] if self.kind in _PLAIN else list(self.settings.shared)
        if self.kind == "script":
            named.append(Path(argument))
        elif self.kind in ("python", "aiopslab"):
            module = argument.rpartition(":")[0]
            top = module.partition(".")[0]
            named += [Path(module)] if module.lower().endswith(".py") else [Path(f"{top}.py"), Path(top)]
        elif self.kind == "cmd":
            with contextlib.chdir(self.cwd):
                named += command.own_files(argument)
        tops = [Path(os.path.abspath(self.cwd / os.path.expanduser(path))) for path in named]  # noqa: PTH111
        found: dict[Path, None] = {}
        for path in (file for top in tops for file in _files_under(top, out.resolve())):
            found[path] = None
            if len(found) == _MOST_FILES:
                break
        return list(found)

    def digest(self, out: Path, *inventory: object) -> str:
        """Changes with whatever would make it another agent. A new API key does not."""
        try:
            contents = [
                (path.name, digest(path) if path.stat().st_size <= _LARGEST_HASHED else path.stat().st_size)
                for path in self.files(out)
            ]
        except OSError as error:
            raise InputError(f"--agent: {error.filename}: {error.strerror}; make it readable") from None
        own = self.settings
        variables = {
            name: None if is_secret_name(name) or secrets_in({name: value}) else value
            for name, value in own.variables.items()
        }
        options = (variables, own.base_url, astuple(own.budget), own.price and astuple(own.price))
        hosts = [list(map(str, own.allowed))] if own.allowed and self.is_sandboxed else []
        return digest(self.spec, contents, None if self.kind in _PLAIN else options, *hosts, *inventory)[:16]


def _files_under(top: Path, out: Path) -> Iterator[Path]:
    if top.is_file():
        yield top
    for parent, folders, files in os.walk(top):
        if "events.jsonl" in files and "logs" in folders:  # a trial
            folders.clear()
            continue
        folders[:] = sorted(n for n in folders if n not in _NOT_CONTENT and Path(parent, n).resolve() != out)
        yield from (path for name in sorted(files) if (path := Path(parent, name)).is_file())
