"""The options of `run` that are for its agents."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from infrabench.agents.access import AccessFolder
from infrabench.agents.deployment import NO_DEPLOYMENT, Deployment
from infrabench.agents.endpoints import Endpoint, of_url
from infrabench.core.credentials import is_secret_name, secrets_in
from infrabench.core.errors import InputError
from infrabench.results import price_table
from infrabench.results.model import Usage
from infrabench.results.transcript import Price

OPTIONS = (
    "env",
    "share",
    "base_url",
    "allow_host",
    "price",
    "max_steps",
    "max_tokens",
    "max_cost",
    "system_prompt",
    "model_option",
    "runbooks",
    "hints",
)


@dataclass(frozen=True)
class Budget:
    steps: int | None = None
    tokens: int | None = None
    cost_usd: float | None = None

    def spent(self, usage: Usage, more_steps: int = 0) -> str:
        """The limit that this usage passes, if any."""
        if self.steps is not None and (usage.steps or 0) + more_steps > self.steps:
            return f"the limit of {self.steps} steps"
        if self.tokens is not None and (usage.input_tokens or 0) + (usage.output_tokens or 0) > self.tokens:
            return f"the limit of {self.tokens} tokens"
        if self.cost_usd is not None and (usage.cost_usd or 0) > self.cost_usd:
            return f"the limit of ${self.cost_usd:g}"
        return ""


@dataclass(frozen=True)
class Settings:
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    shared: tuple[Path, ...] = ()
    # What a sandbox must not show, beside infrabench's own files and state.
    hidden: tuple[Path, ...] = ()
    # The results folder. It is hidden too, except for the agent's files, since it may be the current folder.
    out: Path | None = None
    base_url: str | None = None
    budget: Budget = Budget()
    price: Price | None = None
    # What a sandbox may reach, beside its gateway and its model's API.
    allowed: tuple[Endpoint, ...] = ()
    # The folder of `--access`.
    access: AccessFolder | None = None
    # The agent's relative paths start from this folder, which may not be the process's current folder.
    cwd: Path = field(default_factory=Path.cwd)
    deployment: Deployment = NO_DEPLOYMENT

    def require_price(self, provider: str | None, model: str | None) -> None:
        """For an agent that reports tokens and no cost."""
        if self.budget.cost_usd is not None and not (self.price or price_table.rates(provider, model)):
            which = repr(model[:80]) if model else "a model that is not named"
            raise InputError(f"--max-cost: the price of {which} is not known; add --price IN,OUT")


def parse_variables(words: Sequence[str]) -> dict[str, str]:
    variables = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError("--env: not a variable's name; write NAME, or NAME=VALUE")
        if name == "AGENT_LOGS":
            raise InputError("--env: infrabench sets AGENT_LOGS to a folder of each trial; leave it out")
        if not equals and name not in os.environ:
            raise InputError(f"--env: ${name} is unset; export it, and run sudo with --preserve-env={name}")
        if equals and secrets_in({name: value}):
            kind = "a secret" if is_secret_name(name) else "a password"
            raise InputError(
                f"--env: every user could read {kind} here; export {name}, and write --env {name}"
            )
        variables[name] = value if equals else os.environ[name]
    return variables


def parse_price(text: str | None) -> Price | None:
    if text is None:
        return None
    try:
        figures = [float(part.strip().removeprefix("$")) for part in text.split(",")]
    except ValueError:
        figures = []
    if len(figures) not in (2, 3, 4) or not all(0 <= figure < math.inf for figure in figures):
        raise InputError(
            f"--price: {text[:40]!r}; write dollars for a million tokens as IN,OUT[,CACHE_READ[,CACHE_WRITE]]"
        )
    return Price(*figures)


def parse_base_url(text: str | None) -> str | None:
    if text is not None and not (re.fullmatch(r"(?i)https?://[^\s/@]+(/\S*)?", text) and of_url(text)):
        raise InputError("--base-url: write it like http://127.0.0.1:8000/v1, with no login in it")
    return text
