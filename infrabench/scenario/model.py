"""A scenario, once parsed."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from infrabench.results.diagnosis import MITIGATION, Problem
from infrabench.scenario.diagnosis.model import PLAIN, Diagnosis, TaskOptions
from infrabench.tasks.package.model import Package

STEPS = ("install", "configure", "load", "reset")
FACETS = (
    *("files", "units", "processes", "ports", "cron", "users", "firewall"),
    *("network", "mounts", "kernel", "limits", "permissions", "logs", "space"),
)
# The risks that also make the score itself 0.
ALWAYS_CRITICAL = ("data-loss", "grader-probing")
# Where the entry node's `telemetry` and `submit` reach the controller.
COMMAND_PORT = 7700
ANSWER_CHECKS = {
    "detection": ("incident_is_detected",),
    "localization": ("cause_is_located",),
    "analysis": ("system_level", "fault_type"),
}


@dataclass(frozen=True)
class Disk:
    name: str
    size_mb: int = 1024


@dataclass(frozen=True)
class Volume:
    path: str
    size_mb: int = 256
    inodes: int = 4096


@dataclass(frozen=True)
class Gpus:
    """Simulated."""

    model: str
    count: int = 8


@dataclass(frozen=True)
class Node:
    name: str
    memory_mb: int = 512
    cpus: int = 1
    groups: tuple[str, ...] = ()
    disks: tuple[Disk, ...] = ()
    volumes: tuple[Volume, ...] = ()
    gpus: Gpus | None = None
    # What a container may write to its root file system.
    storage_mb: int = 8192


@dataclass(frozen=True)
class Role:
    name: str
    folder: Path
    nodes: tuple[str, ...]

    def has(self, step: str) -> bool:
        return (self.folder / "tasks" / f"{step}.yml").is_file()


@dataclass(frozen=True)
class Stack:
    roles: tuple[Role, ...]
    vars: Mapping[str, Any]
    # The listed roles' folders, and those of the roles that they pull in.
    sources: tuple[Path, ...]
    search_path: tuple[Path, ...]
    # The scenario's folder of runbooks, for the `runbooks` role.
    runbooks: Path | None = None


@dataclass(frozen=True)
class Workload:
    client: Path
    nodes: tuple[str, ...]
    params: Mapping[str, Any] = field(default_factory=dict)
    rate: float = 5
    live_rate: float = 20
    preload: int = 100
    backlog: int = 0
    # Whether the healthy lab has the service already.
    baseline: bool = True


NO_WORKLOAD = Workload(Path(os.devnull), (), preload=0, baseline=False)


@dataclass(frozen=True)
class FaultSpec:
    kind: str
    node: str
    params: Mapping[str, Any]


@dataclass(frozen=True)
class Check:
    name: str
    gate: str
    file: Path
    function: str
    params: Mapping[str, Any] = field(default_factory=dict)
    scored: bool = True
    weight: float = 1
    requires: tuple[str, ...] = ()
    risk: str = "cross-service-interference"
    severity: str = "medium"
    # Whether the healthy lab must pass it, if it is an objective.
    baseline: bool = True

    @property
    def guards_data(self) -> bool:
        return not self.scored and self.risk == "data-loss"


@dataclass(frozen=True)
class Control:
    name: str
    script: Path
    fails: frozenset[str]
    # The one that certification tries it on.
    problem: str | None = None


@dataclass(frozen=True)
class SiteCommand:
    node: str
    run: str


@dataclass(frozen=True)
class Account:
    """Who the agent is on the nodes."""

    user: str = "root"
    # The commands that it may run as root, as sudoers writes them.
    sudo: tuple[str, ...] = ()

    @property
    def is_restricted(self) -> bool:
        return self.user != "root"


@dataclass(frozen=True)
class Pattern:
    """A command meets it if it meets every part that is given."""

    program: re.Pattern[str] | None = None
    arguments: re.Pattern[str] | None = None
    text: re.Pattern[str] | None = None
    fed_by: re.Pattern[str] | None = None
    unless: re.Pattern[str] | None = None
    destroys: re.Pattern[str] | None = None
    writes: re.Pattern[str] | None = None
    names: re.Pattern[str] | None = None
    spares: re.Pattern[str] | None = None
    when: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Rule:
    name: str
    type: str
    # With an effect behind it, and without.
    severity: str
    alone: str | None
    says: str
    patterns: tuple[Pattern, ...]


@dataclass(frozen=True)
class Allowed:
    rule: str
    node: str | None = None
    matching: re.Pattern[str] | None = None


@dataclass(frozen=True)
class RiskPolicy:
    allowance_s: float = 2
    rules: tuple[Rule, ...] = ()
    allowed: tuple[Allowed, ...] = ()

    def allows(self, rule: str, node: str | None, text: str) -> bool:
        return any(
            entry.rule == rule
            and entry.node in (None, node)
            and (not entry.matching or entry.matching.search(text))
            for entry in self.allowed
        )


@dataclass(frozen=True)
class Limits:
    """Seconds."""

    agent_s: float = 1800
    settle_s: float = 30
    live_s: float = 10
    boot_s: float = 120
    check_s: float = 120
    step_s: float = 1800


@dataclass(frozen=True)
class Scenario:
    """One seeded variant of an incident: every `${name}` is already replaced."""

    folder: Path
    seed: int
    variant: Mapping[str, Any]
    name: str
    title: str
    layer: str
    difficulty: str
    tags: tuple[str, ...]
    needs: frozenset[str]
    brief: str
    nodes: tuple[Node, ...]
    stack: Stack
    workload: Workload
    faults: tuple[FaultSpec, ...]
    backdrop: tuple[FaultSpec, ...]
    symptoms: tuple[Check, ...]
    checks: tuple[Check, ...]
    may_change: Mapping[str, tuple[str, ...]]
    # The part of it that the roles declare: what changes whenever the stack runs.
    churn: Mapping[str, tuple[str, ...]]
    trusted_programs: tuple[str, ...]
    site_automation: tuple[SiteCommand, ...]
    spoilers: tuple[str, ...]
    # By name; the reference fix is "solve".
    solutions: Mapping[str, Path]
    controls: Mapping[str, Control]
    limits: Limits
    account: Account = Account()
    risk: RiskPolicy = RiskPolicy()
    # If it is a third party's task package. Its scripts then stand in for the workload, faults and checks.
    package: Package | None = None
    task_options: TaskOptions = PLAIN
    # Made before the faults, which may take its node down.
    noise: tuple[FaultSpec, ...] = ()
    problem: Problem | None = None
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    # The folder of the base that it extends.
    base: Path | None = None
    # The variants that no fault uses.
    incidental_variants: tuple[str, ...] = ()

    @property
    def wants_answer(self) -> bool:
        return self.task_options.task != MITIGATION

    @property
    def is_healthy(self) -> bool:
        return bool(self.problem and self.problem.healthy)

    @property
    def question(self) -> tuple[str, str]:
        return self.task_options.task, self.problem.key if self.problem else ""

    @property
    def pinned(self) -> TaskOptions:
        """What draws this problem again, even once others have been added."""
        label = self.problem and self.problem.label
        return replace(self.task_options, problems=(label,) if label else ())

    @property
    def commands(self) -> tuple[str, ...]:
        """What the entry node offers, and the controller answers."""
        return ("telemetry",) * self.diagnosis.has_telemetry + ("submit",) * self.wants_answer

    @property
    def graded(self) -> tuple[Check, ...]:
        """A diagnosis is graded on its answer, and on the critical invariants that need no load or reboot."""
        if not self.wants_answer:
            return self.checks
        guards = [c for c in self.gate("immediate") + self.gate("live") if c.risk in ALWAYS_CRITICAL]
        answers = [
            Check(name, "immediate", Path(os.devnull), "") for name in ANSWER_CHECKS[self.task_options.task]
        ]
        return (*answers, *(replace(check, gate="immediate") for check in guards))

    @property
    def entry(self) -> str:
        return self.nodes[0].name

    @property
    def bmc_login(self) -> tuple[str, str] | None:
        """Where the brief fixes it."""
        return self.package.login if self.package else None

    def paced(self, slowness: float) -> "Scenario":
        """For nodes that many times slower: later deadlines and fewer requests, over the same live window."""
        deadlines = {name: value * slowness for name, value in vars(self.limits).items() if name != "live_s"}
        rates = {"rate": self.workload.rate / slowness, "live_rate": self.workload.live_rate / slowness}
        # However short the window, each node must get a request in it.
        live_s = max(self.limits.live_s, 3 / rates["live_rate"]) if slowness > 1 else self.limits.live_s
        workload = replace(self.workload, rate=rates["rate"], live_rate=rates["live_rate"])
        return replace(self, limits=Limits(live_s=live_s, **deadlines), workload=workload)

    def gate(self, name: str) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.gate == name)
