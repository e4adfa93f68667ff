"""The diagnosis part of a result: the problem, the agent's answer, and the evidence that the agent saw."""

from dataclasses import dataclass
from typing import Annotated

from infrabench.core.records import Amount, Boolean, Constraint, Count, Number, Score

MITIGATION = "mitigation"
TASKS = ("detection", "localization", "analysis", MITIGATION)
SIGNALS = ("logs", "metrics", "traces", "alerts")
SYMPTOM, ROOT_CAUSE = "symptom", "root-cause"


@dataclass(frozen=True)
class Cause:
    """Every item in a list is a correct answer. The first item is used as the label."""

    components: tuple[str, ...]
    levels: tuple[str, ...]
    types: Annotated[tuple[str, ...], Constraint(min_length=1)]


@dataclass(frozen=True)
class Problem:
    """The problem that a seed selected. A healthy twin has the name of the fault that was left out."""

    name: str = ""
    target: str = ""
    tags: tuple[str, ...] = ()
    healthy: bool = False
    noise: Boolean = False

    @property
    def label(self) -> str:
        return ":".join(filter(None, (self.name, self.target)))

    @property
    def key(self) -> str:
        """This key, the task and the seed together identify a question."""
        return self.label + "+noise" * self.noise


@dataclass(frozen=True)
class EvidenceResult:
    stage: str
    signal: str
    what: str
    # The number of the query that first showed this evidence.
    query: int | None
    # The node and command of that query. None if the query went to the telemetry proxy.
    command: str | None = None


@dataclass(frozen=True)
class ProcessScore:
    score: Score
    coverage: Score
    precision: Score
    steps_to_root_cause: Count | None
    chain: tuple[EvidenceResult, ...]


@dataclass(frozen=True)
class DiagnosisResult:
    truth: tuple[Cause, ...] = ()
    answer: tuple[str, ...] | None = None
    malformed: int = 0
    # None in mitigation, which has no answer.
    correct: bool | None = None
    seconds_to_correct: Amount | None = None
    accuracy_at_1: bool | None = None
    accuracy_at_3: bool | None = None
    # None if the scenario has no telemetry.
    queries: int | None = None
    guess: bool | None = None
    # None if the problem has no chain of evidence.
    process: ProcessScore | None = None
    # When the fault was injected, by the telemetry's clock.
    fault_at: Number | None = None
