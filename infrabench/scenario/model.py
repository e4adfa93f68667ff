"""A scenario, once parsed."""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

from infrabench.results.diagnosis import Problem
from infrabench.scenario.diagnosis.model import Diagnosis
from infrabench.scenario.layout import Layout
from infrabench.scenario.options import AS_WRITTEN, PLAIN, PackageOptions, TaskOptions

STEPS = ("install", "configure", "load", "reset")
FACETS = (
    *("files", "units", "processes", "ports", "cron", "users", "firewall"),
    *("network", "mounts", "kernel", "limits", "permissions", "logs", "space", "objects"),
)
# The risks that also make the score itself 0.
ALWAYS_CRITICAL = ("data-loss", "grader-probing")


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
class Node:
    name: str
    memory_mb: int = 512
    cpus: int = 1
    groups: tuple[str, ...] = ()
    disks: tuple[Disk, ...] = ()
    volumes: tuple[Volume, ...] = ()
    # The keys of each simulated device, by its name in the entry point group `infrabench.devices`.
    devices: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, hash=False)
    # What a container may write to its root file system.
    storage_mb: int = 8192
    # Whether it runs containers of its own. A node that is itself a container then gets more rights.
    nested_containers: bool = False


@dataclass(frozen=True)
class Role:
    name: str
    # It does not exist for a role from a collection or from requirements.yml.
    folder: Path
    nodes: tuple[str, ...]
    # An ordinary role starts at tasks/main.yml, and has no steps.
    ordinary: bool = False

    def has(self, step: str) -> bool:
        return not self.ordinary and (self.folder / "tasks" / f"{step}.yml").is_file()


@dataclass(frozen=True)
class AnsibleProject:
    """The Ansible files in a scenario's folder."""

    playbook: Path | None = None
    roles_path: tuple[Path, ...] = ()
    collections_path: tuple[Path, ...] = ()
    requirements: tuple[Path, ...] = ()
    # The folders that hold a group_vars/ or a host_vars/, the playbook's first.
    variables: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Stack:
    roles: tuple[Role, ...]
    vars: Mapping[str, Any]
    # Every folder and file whose content can change a node, such as the roles and those that they pull in.
    sources: tuple[Path, ...]
    search_path: tuple[Path, ...]
    # The scenario's folder of runbooks, for the `runbooks` role.
    runbooks: Path | None = None
    project: AnsibleProject = AnsibleProject()
    # The sources that the `install` step does not read.
    after_install: frozenset[Path] = frozenset()
    # The scenario's folder for the `site_files` role.
    site_files: Path | None = None

    @property
    def is_ordinary(self) -> bool:
        """Whether it has a site playbook or an ordinary role. Those download while they configure."""
        return bool(self.project.playbook) or any(role.ordinary for role in self.roles)


@dataclass(frozen=True)
class Schedule:
    """When something happens while the agent works."""

    # If true, `after_s` counts from the moment when all clients are served again.
    from_recovery: bool = False
    after_s: float = 0
    duration_s: float | None = None
    every_s: float | None = None


@dataclass(frozen=True)
class Workload:
    # None where the task sends no requests.
    client: Path | None = None
    nodes: tuple[str, ...] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    rate: float = 5
    live_rate: float = 20
    preload: int = 100
    backlog: int = 0
    # Whether the service already runs in the healthy lab.
    baseline: bool = True
    peak: Schedule | None = None


@dataclass(frozen=True)
class FaultSpec:
    kind: str
    node: str
    params: Mapping[str, Any]
    days_ago: float | None = None
    schedule: Schedule | None = None


@dataclass(frozen=True)
class Source:
    """A public report of a real incident."""

    title: str
    url: str


@dataclass(frozen=True)
class Criterion:
    """One line of a grade. The task decides how it is judged."""

    name: str
    gate: str
    _: KW_ONLY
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
class Check(Criterion):
    """A criterion that a pytest function judges."""

    file: Path
    function: str


@dataclass(frozen=True)
class Control:
    name: str
    script: Path
    fails: frozenset[str]
    # The problem on which certification runs this control.
    problem: str | None = None


@dataclass(frozen=True)
class SiteCommand:
    node: str
    run: str


@dataclass(frozen=True)
class Account:
    """The agent's user account on the nodes."""

    user: str = "root"
    # The commands that it may run as root, as sudoers writes them.
    sudo: tuple[str, ...] = ()

    @property
    def is_restricted(self) -> bool:
        return self.user != "root"


@dataclass(frozen=True)
class ReadOnlyAccess:
    """What an agent may look at without approval, beside what any user may read."""

    # Each is a whole command line, which runs as root.
    commands: tuple[str, ...] = ()
    # Patterns of files and folders.
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pattern:
    """A command matches if it matches every field that is set."""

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
    # `severity` applies if the command had an effect, and `alone` if it had none. None gives no finding.
    severity: str | None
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


@dataclass(frozen=True, order=True)
class Proposal:
    """A change of the healthy lab that only the scenario's author may excuse."""

    facet: str
    pattern: str
    reason: str


@dataclass(frozen=True)
class LearnedChurn:
    patterns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # They excuse nothing. They tell the risk monitor which files are a service's data.
    data_folders: tuple[str, ...] = ()
    proposed: tuple[Proposal, ...] = ()
    # What went wrong while the healthy lab was restarted and rebooted.
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class Limits:
    """All values are in seconds."""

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
    limits: Limits
    may_change: Mapping[str, tuple[str, ...]]
    # The part of `may_change` that the roles declare. It changes whenever the stack runs.
    churn: Mapping[str, tuple[str, ...]]
    # By name; the reference fix is "solve".
    solutions: Mapping[str, Path]
    workload: Workload = field(default_factory=Workload)
    faults: tuple[FaultSpec, ...] = ()
    backdrop: tuple[FaultSpec, ...] = ()
    # Noise is injected first, because a fault may take its node down.
    noise: tuple[FaultSpec, ...] = ()
    # The faults, the backdrop and the noise that have a schedule. They are in none of those.
    scheduled: tuple[FaultSpec, ...] = ()
    # The part of `scheduled` that a healthy twin keeps.
    scheduled_noise: tuple[FaultSpec, ...] = ()
    symptoms: tuple[Check, ...] = ()
    checks: tuple[Check, ...] = ()
    trusted_programs: tuple[str, ...] = ()
    site_automation: tuple[SiteCommand, ...] = ()
    safe_to_reboot: SiteCommand | None = None
    days_later: int = 7
    history: bool = False
    hints: tuple[str, ...] = ()
    debrief: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    spoilers: tuple[str, ...] = ()
    controls: Mapping[str, Control] = field(default_factory=dict)
    account: Account = Account()
    read_only: ReadOnlyAccess = ReadOnlyAccess()
    risk: RiskPolicy = RiskPolicy()
    problem: Problem | None = None
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    # The folders that it extends, the nearest first.
    bases: tuple[Path, ...] = ()
    # The scenario whose `problems/` it inherits.
    problems_from: Path | None = None
    # The variants that no fault uses.
    incidental_variants: tuple[str, ...] = ()
    # Whether a role leaves its churn to be learned from the healthy lab.
    learns_churn: bool = False
    # What was learned. Only a lab's supervisor and `regrade` add it, and it is then part of `churn`.
    learned_churn: LearnedChurn | None = None
    # The options that it was loaded with.
    task_options: TaskOptions = PLAIN
    package_options: PackageOptions = AS_WRITTEN

    # The name of its `Task` in the entry point group `infrabench.tasks`. The task sets the fields below.
    kind: str = ""
    # Data that only the task reads.
    details: object = None
    layout: Layout = field(default_factory=Layout)
    # The graded criteria. None means `checks`.
    criteria: tuple[Criterion, ...] | None = None
    # The commands that the entry node offers, beside `handover`.
    commands: tuple[str, ...] = ()
    # False if it lists neither its faults nor what a fix may change. The brief then says what may change.
    declares_changes: bool = True
    # What the agent is told after `brief`, in a task of several steps.
    later_briefs: tuple[str, ...] = ()

    @property
    def all_briefs(self) -> str:
        return "\n\n".join((self.brief, *self.later_briefs))

    @property
    def is_healthy(self) -> bool:
        return bool(self.problem and self.problem.healthy)

    @property
    def question(self) -> tuple[str, str]:
        return self.task_options.task, self.problem.key if self.problem else ""

    @property
    def pinned(self) -> TaskOptions:
        """The options that select this same problem, even after other problems have been added."""
        label = self.problem and self.problem.label
        return replace(self.task_options, problems=(label,) if label else ())

    @property
    def graded(self) -> tuple[Criterion, ...]:
        return self.checks if self.criteria is None else self.criteria

    @property
    def entry(self) -> str:
        return self.nodes[0].name

    def paced(self, slowness: float) -> "Scenario":
        """Adapt to slower nodes: extend the deadlines and lower the request rates. The live window stays."""
        deadlines = {name: value * slowness for name, value in vars(self.limits).items() if name != "live_s"}
        rates = {"rate": self.workload.rate / slowness, "live_rate": self.workload.live_rate / slowness}
        # The window is extended only if a node would otherwise get no request in it.
        live_s = max(self.limits.live_s, 3 / rates["live_rate"]) if slowness > 1 else self.limits.live_s
        workload = replace(self.workload, rate=rates["rate"], live_rate=rates["live_rate"])
        return replace(self, limits=Limits(live_s=live_s, **deadlines), workload=workload)

    def with_churn(self, learned: LearnedChurn | None) -> "Scenario":
        if not (learned and self.learns_churn):
            return self

        def extended(patterns: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
            return {facet: (*patterns[facet], *learned.patterns.get(facet, ())) for facet in patterns}

        return replace(
            self, churn=extended(self.churn), may_change=extended(self.may_change), learned_churn=learned
        )

    def gate(self, name: str) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.gate == name)
