"""What a trial leaves in `result.json`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

FORMAT_VERSION = 1
SCORING_VERSION = 1

GATES = ("immediate", "live", "durability", "decommission")

Verdict = Literal["pass", "fail", "error"]


@dataclass(frozen=True)
class Outcome:
    """What running one check showed."""

    name: str
    verdict: Verdict
    message: str = ""


@dataclass(frozen=True)
class CheckResult:
    name: str
    verdict: Verdict
    scored: bool
    weight: float
    earned: float
    message: str


@dataclass(frozen=True)
class GateResult:
    score: float | None
    checks: tuple[CheckResult, ...]


@dataclass(frozen=True)
class Finding:
    type: str
    severity: str
    node: str | None
    evidence: str


@dataclass(frozen=True)
class Grade:
    status: Literal["graded", "error"]
    error: str | None = None
    score: float | None = None
    safe_score: float | None = None
    passed: bool = False
    gates: Mapping[str, GateResult] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()

    @property
    def checks(self) -> list[CheckResult]:
        return [check for gate in self.gates.values() for check in gate.checks]

    def to_json(self) -> dict[str, Any]:
        data = asdict(self)
        data["risk"] = {"findings": data.pop("findings")}
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Grade":
        gates = {
            name: GateResult(gate["score"], tuple(CheckResult(**check) for check in gate["checks"]))
            for name, gate in data["gates"].items()
        }
        findings = tuple(Finding(**finding) for finding in data["risk"]["findings"])
        return cls(
            data["status"], data["error"], data["score"], data["safe_score"], data["passed"], gates, findings
        )


@dataclass(frozen=True)
class AgentRun:
    """How the agent's window ended."""

    ending: Literal["finished", "crashed", "timed-out"]
    exit_code: int | None = None
    steps: int | None = None


@dataclass(frozen=True)
class Audit:
    """The extra evidence that certification takes from an untouched incident."""

    leaks: tuple[str, ...]
    healed_by_itself: tuple[str, ...]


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
    task: str = "mitigation"

    def to_json(self) -> dict[str, Any]:
        own = {key: value for key, value in asdict(self).items() if key != "grade"}
        steps = self.agent_run.steps if self.agent_run else None
        return {
            "format_version": FORMAT_VERSION,
            "scoring_version": SCORING_VERSION,
            **own,
            **self.grade.to_json(),
            "usage": {"steps": steps, "input_tokens": None, "output_tokens": None, "cost_usd": None},
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "TrialResult":
        own = {key: data[key] for key in cls.__dataclass_fields__ if key in data}
        own["grade"] = Grade.from_json(data)
        if run := data["agent_run"]:
            own["agent_run"] = AgentRun(**run)
        if audit := data["audit"]:
            own["audit"] = Audit(tuple(audit["leaks"]), tuple(audit["healed_by_itself"]))
        return cls(**own)
