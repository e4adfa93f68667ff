"""An agent as a campaign names it: what runs, with which options, and from which files."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from infrabench.agents.agent import Agent
from infrabench.agents.registry import AgentKind, choose, kind_of
from infrabench.agents.settings import Settings
from infrabench.autonomy.options import FULL, AutonomyOptions
from infrabench.core.credentials import is_secret_name, secrets_in
from infrabench.core.errors import InputError
from infrabench.core.files import digest
from infrabench.results.model import with_mode
from infrabench.results.transcript import Price
from infrabench.scenario.model import Scenario

_NOT_CONTENT = {"__pycache__", ".git", ".venv", "node_modules"}
_LARGEST_HASHED = 16 << 20
_MOST_FILES = 10_000


@dataclass(frozen=True)
class AgentSpec:
    name: str
    # A value of `--agent`.
    spec: str
    settings: Settings = field(default_factory=Settings)
    # The folder that its relative paths start from.
    cwd: Path = field(default_factory=Path.cwd)
    # Its place in a campaign file, written as the start of an error message.
    source: str = ""
    autonomy: AutonomyOptions = FULL

    def __post_init__(self) -> None:
        kind_of(self.spec)  # raises `InputError` for an unknown kind

    @property
    def kind(self) -> AgentKind:
        return kind_of(self.spec)

    @property
    def kind_name(self) -> str:
        return self.spec.partition(":")[0].lower()

    @property
    def label(self) -> str:
        """It is unique in a campaign, where one name may run in several modes."""
        return with_mode(self.name, self.autonomy.mode)

    @property
    def argument(self) -> str:
        return self.spec.partition(":")[2]

    def takes(self, option: str) -> bool:
        # Any agent can read runbooks on the nodes, and hints in its brief.
        return option in ("runbooks", "hints") or option in self.kind.options

    def agent(self, scenario: Scenario, hidden: Sequence[Path], out: Path) -> Agent:
        settings = replace(
            self.settings, hidden=tuple(path.absolute() for path in hidden), out=out.absolute(), cwd=self.cwd
        )
        try:
            return choose(self.spec, scenario, settings)
        except InputError as error:
            problem = str(error).removeprefix("--agent: ") if self.source else str(error)
            raise InputError(self.source + problem) from None

    def files(self, out: Path) -> list[Path]:
        """The agent's script or module, and the files shared with it. The campaign's results are left out."""
        named = list(self.settings.shared) if self.takes("share") else []
        if main := self.kind.main_file(self.argument):
            named.append(Path(main))
        named += self.kind.other_files(self.argument, self.cwd)
        tops = [Path(os.path.abspath(self.cwd / os.path.expanduser(path))) for path in named]  # noqa: PTH111
        found: dict[Path, None] = {}
        for path in (file for top in tops for file in _files_under(top, out.resolve())):
            found[path] = None
            if len(found) == _MOST_FILES:
                break
        return list(found)

    def digest(self, out: Path, *inventory: object) -> str:
        """The setup digest. It changes with the agent's files and options, but not with a new API key."""
        try:
            contents = [
                (path.name, digest(path) if path.stat().st_size <= _LARGEST_HASHED else path.stat().st_size)
                for path in self.files(out)
            ]
        except OSError as error:
            raise InputError(f"--agent: {error.filename}: {error.strerror}; make it readable") from None
        settings = self.settings
        variables = {
            name: None if is_secret_name(name) or secrets_in({name: value}) else value
            for name, value in settings.variables.items()
        }
        options = (variables, settings.base_url, astuple(settings.budget), _figures(settings.price))
        hosts = [list(map(str, settings.allowed))] if settings.allowed and self.takes("allow_host") else []
        mode = [(self.autonomy.mode, self.autonomy.approver)] if self.autonomy.is_restricted else []
        return digest(
            self.spec,
            contents,
            options if self.kind.options else None,
            *hosts,
            *mode,
            *settings.deployment.digest_parts,
            *inventory,
        )[:16]


def _figures(price: Price | None) -> list[float] | None:
    """In the form that stored digests have, so that their trials still count as finished."""
    if not price:
        return None
    written = [] if price.cache_written is None else [price.cache_written]
    return [price.input, price.output, price.input if price.cached is None else price.cached, *written]


def _files_under(top: Path, out: Path) -> Iterator[Path]:
    if top.is_file():
        yield top
    for parent, folders, files in os.walk(top):
        if "events.jsonl" in files and "logs" in folders:  # a trial
            folders.clear()
            continue
        folders[:] = sorted(n for n in folders if n not in _NOT_CONTENT and Path(parent, n).resolve() != out)
        yield from (path for name in sorted(files) if (path := Path(parent, name)).is_file())
