"""The ground truth and the evidence that a scenario declares."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from infrabench.results.diagnosis import Cause


@dataclass(frozen=True)
class EvidenceItem:
    """One link of a chain of evidence. A record shows it if it meets every part that is given."""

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
    # What an answer may name, nodes included, each with its aliases.
    components: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Both are empty on a healthy twin.
    truth: tuple[Cause, ...] = ()
    chain: tuple[EvidenceItem, ...] = ()
    has_telemetry: bool = False
    # Seconds of health before the fault, and the least from then until the agent starts.
    history_s: float = 8
    ramp_s: float = 10
    has_noise: bool = False
    # What an agent is told about the system, in place of the brief.
    overview: str = ""
