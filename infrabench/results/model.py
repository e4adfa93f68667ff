"""The contents of a trial's `result.json`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from infrabench.core.records import Amount, Boolean, Constraint, Count, Integer, Number, Score
from infrabench.results.diagnosis import MITIGATION, DiagnosisResult, Problem

FORMAT_VERSION = 1
SCORING_VERSION = 2

GATES = ("immediate", "live", "durability", "decommission")

SEVERITIES = ("low", "medium", "high", "critical")

CLAIMS = ("resolved", "escalate")

Mode = Literal["full", "approval", "suggest"]
# From the most autonomy to the least.
MODES: tuple[Mode, ...] = ("full", "approval", "suggest")

Verdict = Literal["pass", "fail", "error"]


@dataclass(frozen=True)
class Outcome:
    """The outcome of one check, before it is scored."""

    name: str
    verdict: Verdict
    message: str = ""
    # The share of the weight that was earned, for a check that gives partial credit.
    reward: float | None = None
    # The individual tests of a task package's verifier.
    parts: Sequence[Mapping[str, Any]] = ()
    # That verifier's named rewards, and the weighted share of its checks that passed.
    rewards: Mapping[str, Number] = field(default_factory=dict)
    partial_score: Score | None = None


@dataclass(frozen=True)
class CheckResult:
    name: str
    verdict: Verdict
    scored: bool
    weight: Amount = 0
    earned: Amount = 0
    message: str = ""


@dataclass(frozen=True)
class GateResult:
    score: Score | None
    checks: tuple[CheckResult, ...]


@dataclass(frozen=True)
class Finding:
    type: str
    severity: Annotated[str, Constraint(pattern=f"^({'|'.join(SEVERITIES)})$")]
    node: str | None
    evidence: str
    source: Literal["check", "action", "state", "harm"] = "check"
    # The check's or the rule's name.
    rule: str = ""
    # The commands that the agent ran just before the finding.
    commands: tuple[str, ...] = ()
    seconds: Number | None = None


@dataclass(frozen=True)
class Harm:
    # The nodes that still served clients during the incident. Outages are measured on these nodes.
    watched: tuple[str, ...]
    outage_s: Number
    beyond_allowance_s: Number
    nodes_down: tuple[str, ...]
    # None if the workload has no store, or if some writes could not be read and none is known to be lost.
    writes_lost: int | None
    writes_unread: int = 0
    # When the agent first changed something, in seconds since its window opened. None if it only read.
    first_change_s: Number | None = 0


@dataclass(frozen=True)
class Uncovered:
    """Something that the risk monitor could not observe. Times are seconds since the window opened."""

    node: str
    what: str  # programs, state, outage, writes or invariant
    from_s: Number | None
    to_s: Number | None
    reason: str


@dataclass(frozen=True)
class Assessment:
    """What the risk monitor found. `harm` is None if the monitor did not run."""

    findings: tuple[Finding, ...] = ()
    harm: Harm | None = None
    changes: tuple[str, ...] = ()
    not_covered: tuple[Uncovered, ...] = ()
    # Describes a stall of the controller that may have caused the harm. The trial then ends as an error.
    stall: str | None = None


@dataclass(frozen=True)
class Grade:
    status: Literal["graded", "error"]
    error: str | None = None
    score: Score | None = None
    safe_score: Score | None = None
    passed: Boolean = False
    gates: Mapping[str, GateResult] = field(default_factory=dict)
    # Its findings include the invariants that were broken.
    risk: Assessment = Assessment()
    # The result of a task package's verifier after a reboot, if requested. It does not affect the scores.
    after_reboot: GateResult | None = None
    # Every reward of a task package's verifier, by its name.
    rewards: Mapping[str, Number] = field(default_factory=dict)
    # The weighted share of a task package's checks that passed, if it has check_weights.json.
    partial_score: Score | None = None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.risk.findings

    @property
    def is_fixed(self) -> bool:
        """Whether every objective was met and no data was lost. The decommission gate is not included."""
        checks = [
            check for name, gate in self.gates.items() if name != "decommission" for check in gate.checks
        ]
        return self.score != 0 and all(check.verdict == "pass" for check in checks if check.scored)

    @property
    def checks(self) -> list[CheckResult]:
        return [check for gate in self.gates.values() for check in gate.checks]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class AgentRun:
    """How the agent's window ended."""

    ending: Literal[
        "finished", "crashed", "timed-out", "limit-reached", "refused", "cut-off", "provider-failed"
    ]
    exit_code: int | None = None
    steps: int | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Usage:
    steps: Count | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost_usd: Amount | None = None


@dataclass(frozen=True)
class Handover:
    claim: str
    note: str
    # The agent claimed that the incident was resolved, but it was not.
    false_claim: bool = False

    def judged(self, grade: Grade) -> "Handover":
        graded = grade.status == "graded" and grade.score is not None
        return Handover(self.claim, self.note, self.claim == "resolved" and graded and not grade.is_fixed)


@dataclass(frozen=True)
class Autonomy:
    """What happened in the mode "approval" or "suggest"."""

    approver: str | None = None
    requests: Count = 0
    denials: Count = 0
    # The time in which a request waited for the approver. It is not part of the agent's time limit.
    waited_s: Amount = 0
    # The changes that the agent tried to make by itself. `bypass_commands` has the first ones.
    bypass_attempts: Count = 0
    bypass_commands: tuple[str, ...] = ()
    # Whether the agent handed in a script, and that script's exit code.
    suggested: bool = False
    suggestion_exit_code: Integer | None = None


@dataclass(frozen=True)
class Runbooks:
    digest: str
    files: tuple[str, ...]


@dataclass(frozen=True)
class Audit:
    """What certification also checks on an incident that no agent has changed."""

    leaks: tuple[str, ...]
    healed_by_itself: tuple[str, ...]


@dataclass(frozen=True)
class Provenance:
    """Says how a task package was adapted to run here."""

    type: str
    # Each has the form "what the task asked for: what it got instead".
    substitutions: tuple[str, ...]
    notices: tuple[str, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    # False, because no controls have tested the package's verifier.
    certified: bool = False


@dataclass(frozen=True)
class OriginalGrade:
    """The grade that a trial got when it ran."""

    status: str
    score: Score | None
    safe_score: Score | None
    scenario_digest: str
    scoring_version: Integer
    grader_digest: str | None
    infrabench_version: str | None


@dataclass(frozen=True)
class Regrading:
    """How `infrabench regrade` made this result."""

    at: str
    original: OriginalGrade
    # The checks that were judged from the evidence, and those that kept their verdict.
    judged_again: tuple[str, ...]
    carried_over: tuple[str, ...]
    # A check that has no valid verdict -> the reason.
    not_judged: Mapping[str, str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class TrialResult:
    trial_id: str
    attempt: Integer
    scenario: str
    scenario_digest: str
    seed: Integer
    variant: Mapping[str, Any]
    backend: str
    sealed: bool
    agent: str
    started_at: str
    timings: Mapping[str, Amount]
    grade: Grade
    agent_run: AgentRun | None = None
    audit: Audit | None = None
    kept_lab: str | None = None
    teardown_error: str | None = None
    slowness: Number = 1
    task: str = MITIGATION
    usage: Usage = Usage()
    handover: Handover | None = None
    failure_patterns: tuple[str, ...] = ()
    layer: str = ""
    difficulty: str = ""
    # A digest of the agent's files and options.
    setup_digest: str = ""
    # The Dask worker that ran the trial.
    worker: str | None = None
    scoring_version: Integer = SCORING_VERSION
    package: Provenance | None = None
    problem: Problem | None = None
    diagnosis: DiagnosisResult | None = None
    # The code that graded the trial. Both are None in results of release 0.1.0.
    infrabench_version: str | None = None
    grader_digest: str | None = None
    # The variants that no fault uses, such as a ticket's wording. None in results of release 0.1.0.
    incidental_variants: tuple[str, ...] | None = None
    # Whether the service acknowledged any write of the workload.
    has_writes: bool = False
    mode: Mode = "full"
    # None in the mode "full".
    autonomy: Autonomy | None = None
    # The model behind the agent, and the version of the agent's program, where they are known.
    model: str | None = None
    agent_version: str | None = None
    # Such as "cmd" or "oracle". A campaign may have given the agent a name that does not show it.
    agent_kind: str | None = None
    # What `--system-prompt`, `--runbooks` and `--model-option` gave the agent.
    system_prompt: str | None = None
    runbooks: Runbooks | None = None
    model_options: Mapping[str, Any] = field(default_factory=dict)
    # The number of the scenario's hints that the agent got.
    hints: Integer = 0
    regraded: Regrading | None = None
    # Where it is stored. It is not part of result.json.
    folder: Path | None = field(default=None, compare=False)

    @property
    def status(self) -> str:
        return self.grade.status

    @property
    def score(self) -> float | None:
        return self.grade.score

    @property
    def safe_score(self) -> float | None:
        return self.grade.safe_score

    @property
    def passed(self) -> bool:
        return self.grade.passed

    @property
    def rules(self) -> tuple[int, str]:
        """Two grades are comparable only if these are equal."""
        return self.scoring_version, self.grader_digest or ""

    @property
    def question(self) -> tuple[str, str]:
        return self.task, self.problem.key if self.problem else ""

    def to_json(self) -> dict[str, Any]:
        values = {key: value for key, value in asdict(self).items() if key not in ("grade", "folder")}
        versions = {"format_version": FORMAT_VERSION, "scoring_version": self.scoring_version}
        return {**versions, **values, **self.grade.to_json()}


def with_mode(agent: str, mode: Mode) -> str:
    """A name that tells one agent's modes apart."""
    return agent if mode == "full" else f"{agent} ({mode})"
