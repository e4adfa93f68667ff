"""The user's options that decide which task a scenario's folder becomes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from infrabench.core.records import Number
from infrabench.results.diagnosis import MITIGATION


@dataclass(frozen=True)
class TaskOptions:
    """`--task`, `--problem` and `--noise`."""

    task: str = MITIGATION
    # Globs of NAME or NAME:TARGET. With none, the seed draws from all problems.
    problems: tuple[str, ...] = ()
    noise: bool = False

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "TaskOptions":
        """From the command line, a campaign file or a lab's record."""
        task = (values.get("task") or MITIGATION).strip().lower().replace("localisation", "localization")
        words = (
            [values["problems"]] if isinstance(values.get("problems"), str) else values.get("problems") or ()
        )
        globs = [part.strip().lower() for word in words for part in word.split(",")]
        return cls(task, tuple(dict.fromkeys(globs)), bool(values.get("noise")))


@dataclass(frozen=True)
class PackageOptions:
    """The options that adapt a task package to this machine. Other scenarios take none."""

    images: Mapping[str, str] = field(default_factory=dict)
    stack: str | None = None
    max_memory_mb: int | None = None
    allow_egress: tuple[str, ...] = ()
    verify_after_reboot: bool = False
    settle_s: Number | None = None
    # The named reward that is the score.
    reward: str | None = None

    def to_json(self) -> dict[str, Any]:
        """It is in a task's digest, so an unused `reward` is left out: stored campaigns must still resume."""
        return {key: value for key, value in asdict(self).items() if value or key != "reward"}


PLAIN = TaskOptions()
AS_WRITTEN = PackageOptions()
