"""What a result says of the problem that was posed, the answer, and the way to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

MITIGATION = "mitigation"
TASKS = ("detection", "localization", "analysis", MITIGATION)
SIGNALS = ("logs", "metrics", "traces", "alerts")
SYMPTOM, ROOT_CAUSE = "symptom", "root-cause"


@dataclass(frozen=True)
class Cause:
    """Any of each list is a right answer. The first is the label."""

    components: tuple[str, ...]
    levels: tuple[str, ...]
    types: tuple[str, ...]


@dataclass(frozen=True)
class Problem:
    """What a seed has drawn. A healthy twin has the name of the fault that it lacks."""

    name: str = ""
    target: str = ""
    tags: tuple[str, ...] = ()
    healthy: bool = False
    noise: bool = False

    @property
    def label(self) -> str:
        return ":".join(filter(None, (self.name, self.target)))

    @property
    def key(self) -> str:
        """With the task and the seed, it tells one question from another."""
        return self.label + "+noise" * self.noise


@dataclass(frozen=True)
class EvidenceResult:
    stage: str
    signal: str
    what: str
    # The number of the query that first showed it.
    query: int | None
    # That query's node and command, unless it went to the telemetry proxy.
    command: str | None = None


@dataclass(frozen=True)
class ProcessScore:
    score: float
    coverage: float
    precision: float
    steps_to_root_cause: int | None
    chain: tuple[EvidenceResult, ...]


@dataclass(frozen=True)
class DiagnosisResult:
    truth: tuple[Cause, ...] = ()
    answer: tuple[str, ...] | None = None
    malformed: int = 0
    # None in mitigation, which has no answer.
    correct: bool | None = None
    seconds_to_correct: float | None = None
    accuracy_at_1: bool | None = None
    accuracy_at_3: bool | None = None
    # None without telemetry.
    queries: int | None = None
    guess: bool | None = None
    # None without a chain of evidence.
    process: ProcessScore | None = None
    # On the telemetry's clock.
    fault_at: float | None = None

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "DiagnosisResult":
        own = known(cls, data)
        own["truth"] = tuple(Cause(**known(Cause, cause)) for cause in data["truth"])
        if process := data.get("process"):
            process = known(ProcessScore, process)
            process["chain"] = tuple(
                EvidenceResult(**known(EvidenceResult, item)) for item in process["chain"]
            )
            own["process"] = ProcessScore(**process)
        return cls(**own)


def known(kind: type, data: Mapping[str, Any]) -> dict[str, Any]:
    """Keys that a later release has added are left out."""
    fields = vars(kind)["__dataclass_fields__"]
    return {k: tuple(v) if isinstance(v, list) else v for k, v in data.items() if k in fields}
