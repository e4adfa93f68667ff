"""The ground truth and the evidence that a scenario declares."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from infrabench.results.diagnosis import Cause


@dataclass(frozen=True)
class EvidenceItem:
    """One step in a chain of evidence. A record matches if it matches every field that is set."""

    stage: str
    signal: str
    # Globs.
    node: str | None = None
    service: str | None = None
    name: str | None = None
    # A regular expression.
    text: str | None = None
    above: float | None = None
    below: float | None = None

    def __str__(self) -> str:
        parts = [f"{key} {value}" for key, value in list(vars(self).items())[2:] if value is not None]
        return f"{self.signal}: {', '.join(parts)}"


@dataclass(frozen=True)
class Diagnosis:
    # The components that an answer may name, with their aliases. Nodes are components too.
    components: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Both are empty on a healthy twin.
    truth: tuple[Cause, ...] = ()
    chain: tuple[EvidenceItem, ...] = ()
    has_telemetry: bool = False
    # Healthy seconds before the fault, and the minimum seconds from the fault to the agent's start.
    history_s: float = 8
    ramp_s: float = 10
    has_noise: bool = False
    # What an agent is told about the system, in place of the brief.
    overview: str = ""
