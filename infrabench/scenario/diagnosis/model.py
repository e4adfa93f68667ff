"""What a scenario declares for diagnosis, and how the user wants it posed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from infrabench.core.errors import InputError
from infrabench.core.text import suggest
from infrabench.results.diagnosis import MITIGATION, TASKS, Cause


@dataclass(frozen=True)
class TaskOptions:
    task: str = MITIGATION
    # Globs of NAME or NAME:TARGET. With none, the seed draws from all.
    problems: tuple[str, ...] = ()
    noise: bool = False

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "TaskOptions":
        """From options, a campaign file or a lab's record."""
        task = (values.get("task") or MITIGATION).strip().lower().replace("localisation", "localization")
        if task not in TASKS:
            raise InputError(f"--task: there is no {task[:40]!r}; {suggest(task, TASKS)}")
        globs = [part.strip().lower() for word in values.get("problems") or () for part in word.split(",")]
        return cls(task, tuple(dict.fromkeys(globs)), bool(values.get("noise")))


PLAIN = TaskOptions()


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
