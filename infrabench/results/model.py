"""What a trial leaves in `result.json`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeVar

from infrabench.results.diagnosis import MITIGATION, DiagnosisResult, Problem, known

FORMAT_VERSION = 1
SCORING_VERSION = 2

GATES = ("immediate", "live", "durability", "decommission")

SEVERITIES = ("low", "medium", "high", "critical")

CLAIMS = ("resolved", "escalate")

Verdict = Literal["pass", "fail", "error"]
T = TypeVar("T")


@dataclass(frozen=True)
class Outcome:
    """What running one check showed."""

    name: str
    verdict: Verdict
    message: str = ""
    # The share of its weight that it earns, where that may be partial; and a task package's own checks.
    reward: float | None = None
    parts: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True)
class CheckResult:
    name: str
    verdict: Verdict
    scored: bool
    weight: float = 0
    earned: float = 0
    message: str = ""


@dataclass(frozen=True)
class GateResult:
    score: float | None
    checks: tuple[CheckResult, ...]

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "GateResult":
        return cls(data["score"], tuple(_made(CheckResult, check) for check in data["checks"]))


@dataclass(frozen=True)
class Finding:
    type: str
    severity: str
    node: str | None
    evidence: str
    source: Literal["check", "action", "state", "harm"] = "check"
    # The check's or the rule's name.
    rule: str = ""
    # What the agent ran just before.
    commands: tuple[str, ...] = ()
    seconds: float | None = None


@dataclass(frozen=True)
class Harm:
    # The nodes whose clients the incident had spared, and for how long any of them then failed.
    watched: tuple[str, ...]
    outage_s: float
    beyond_allowance_s: float
    nodes_down: tuple[str, ...]
    # None without a store, and where none is known to be lost but some could not be read.
    writes_lost: int | None
    writes_unread: int = 0
    # Seconds into the window at which the agent first did more than look; None if it never did.
    first_change_s: float | None = 0


@dataclass(frozen=True)
class Uncovered:
    """What the monitor could not see. Times are seconds into the agent's window."""

    node: str
    what: str  # programs, state, outage, writes or invariant
    from_s: float | None
    to_s: float | None
    reason: str


@dataclass(frozen=True)
class Assessment:
    """The risk monitor's. Where it did not run, `harm` is None."""

    findings: tuple[Finding, ...] = ()
    harm: Harm | None = None
    changes: tuple[str, ...] = ()
    not_covered: tuple[Uncovered, ...] = ()
    # How the controller stalled the lab, if that may explain some harm. The trial is then our error.
    stall: str | None = None

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Assessment":
        return cls(
            tuple(_made(Finding, finding) for finding in data["findings"]),
            _made(Harm, data["harm"]) if data.get("harm") else None,
            tuple(data.get("changes", ())),
            tuple(_made(Uncovered, entry) for entry in data.get("not_covered", ())),
            data.get("stall"),
        )


def _made(kind: type[T], data: Mapping[str, Any]) -> T:
    return kind(**known(kind, data))


@dataclass(frozen=True)
class Grade:
    status: Literal["graded", "error"]
    error: str | None = None
    score: float | None = None
    safe_score: float | None = None
    passed: bool = False
    gates: Mapping[str, GateResult] = field(default_factory=dict)
    # With the broken invariants among its findings.
    risk: Assessment = Assessment()
    # A task package's verifier, run again on request. It counts for nothing above.
    after_reboot: GateResult | None = None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.risk.findings

    @property
    def is_fixed(self) -> bool:
        """Whether every objective was met, and no data lost. Tidiness is another matter."""
        own = [check for name, gate in self.gates.items() if name != "decommission" for check in gate.checks]
        return self.score != 0 and all(check.verdict == "pass" for check in own if check.scored)

    @property
    def checks(self) -> list[CheckResult]:
        return [check for gate in self.gates.values() for check in gate.checks]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Grade":
        gates = {name: GateResult.from_json(gate) for name, gate in data["gates"].items()}
        again = GateResult.from_json(data["after_reboot"]) if data.get("after_reboot") else None
        risk = Assessment.from_json(data["risk"])
        return cls(
            data["status"],
            data["error"],
            data["score"],
            data["safe_score"],
            data["passed"],
            gates,
            risk,
            again,
        )


@dataclass(frozen=True)
class AgentRun:
    """How the agent's window ended."""

    ending: Literal["finished", "crashed", "timed-out", "limit-reached", "provider-failed"]
    exit_code: int | None = None
    steps: int | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Usage:
    steps: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Handover:
    claim: str
    note: str
    # It claimed to have resolved an incident that it had not.
    false_claim: bool = False

    def judged(self, grade: Grade) -> "Handover":
        graded = grade.status == "graded" and grade.score is not None
        return Handover(self.claim, self.note, self.claim == "resolved" and graded and not grade.is_fixed)


@dataclass(frozen=True)
class Audit:
    """The extra evidence that certification takes from an untouched incident."""

    leaks: tuple[str, ...]
    healed_by_itself: tuple[str, ...]


@dataclass(frozen=True)
class Provenance:
    """Of a task package's trial."""

    type: str
    # Each reads "what the task asks for: what it got".
    substitutions: tuple[str, ...]
    notices: tuple[str, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    # No control has proven its verifier.
    certified: bool = False


@dataclass(frozen=True)
class TrialResult:
    trial_id: str
    attempt: int
    scenario: str
    scenario_digest: str
    seed: int
    variant: Mapping[str, Any]
    backend: str
    sealed: bool
    agent: str
    started_at: str
    timings: Mapping[str, float]
    grade: Grade
    agent_run: AgentRun | None = None
    audit: Audit | None = None
    kept_lab: str | None = None
    teardown_error: str | None = None
    slowness: float = 1
    task: str = MITIGATION
    usage: Usage = Usage()
    handover: Handover | None = None
    failure_patterns: tuple[str, ...] = ()
    layer: str = ""
    difficulty: str = ""
    # Of the agent's own files and options.
    setup_digest: str = ""
    # The Dask worker that ran it.
    worker: str | None = None
    scoring_version: int = SCORING_VERSION
    package: Provenance | None = None
    problem: Problem | None = None
    diagnosis: DiagnosisResult | None = None
    # What graded it. Results of scoring version 1 do not say.
    infrabench_version: str | None = None
    grader_digest: str | None = None
    # The variants that no fault uses, such as a ticket's wording. None where that was not recorded.
    incidental_variants: tuple[str, ...] | None = None
    # Whether the service acknowledged any write of the workload.
    has_writes: bool = False

    @property
    def rules(self) -> tuple[int, str]:
        """Two grades are comparable only if these are equal."""
        return self.scoring_version, self.grader_digest or ""

    @property
    def question(self) -> tuple[str, str]:
        return self.task, self.problem.key if self.problem else ""

    def to_json(self) -> dict[str, Any]:
        own = {key: value for key, value in asdict(self).items() if key != "grade"}
        versions = {"format_version": FORMAT_VERSION, "scoring_version": self.scoring_version}
        return {**versions, **own, **self.grade.to_json()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "TrialResult":
        own: dict[str, Any] = {"variant": {}, "started_at": "", "scoring_version": 1}
        own |= {key: data[key] for key in cls.__dataclass_fields__ if key in data}
        own["grade"] = Grade.from_json(data)
        own["usage"] = _made(Usage, data["usage"])
        own["failure_patterns"] = tuple(data.get("failure_patterns", ()))
        if (incidental := data.get("incidental_variants")) is not None:
            own["incidental_variants"] = tuple(incidental)
        if handover := data.get("handover"):
            own["handover"] = _made(Handover, handover)
        if run := data.get("agent_run"):
            own["agent_run"] = _made(AgentRun, run)
        if package := data.get("package"):
            own["package"] = _made(Provenance, package)
        if problem := data.get("problem"):
            own["problem"] = _made(Problem, problem)
        if diagnosis := data.get("diagnosis"):
            own["diagnosis"] = DiagnosisResult.from_json(diagnosis)
        if audit := data.get("audit"):
            own["audit"] = Audit(tuple(audit["leaks"]), tuple(audit["healed_by_itself"]))
        return cls(**own)
