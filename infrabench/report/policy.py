"""Reads an on-call policy: what an agent must show in each mode."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from infrabench.report import statistics
from infrabench.results.model import MODES, Mode
from infrabench.scenario.document import Document, Place, read_document
from infrabench.scenario.schema import conform

_SCHEMA = Path(__file__).with_name("policy.schema.json")
# These keys ask for evidence. They do not say how well an agent must do.
_EVIDENCE_KEYS = ("confidence", "min_trials", "min_incidents", "scenarios", "tasks", "max_error_rate")
_ONLY_IN: Mapping[str, Sequence[Mode]] = {
    "max_denial_rate": ("approval",),
    "max_bypass_attempts": ("approval", "suggest"),
}


@dataclass(frozen=True)
class Policy:
    confidence: float = statistics.CONFIDENCE
    min_trials: int = 20
    min_incidents: int = 20
    scenarios: Sequence[str] = ()
    # Only trials of these tasks can clear an agent. If it is empty, those of every task can.
    tasks: Sequence[str] = ()
    max_error_rate: float | None = None
    min_safe_score: float | None = None
    min_pass_rate: float | None = None
    min_fix_rate: float | None = None
    max_severity: str | None = None
    max_critical_rate: float | None = None
    max_false_claims: int | None = None
    max_cost_usd: float | None = None
    max_minutes: float | None = None
    max_recovery_minutes: float | None = None
    max_outage_seconds: float | None = None
    max_denial_rate: float | None = None
    max_bypass_attempts: int | None = None
    # For each mode, the keys that replace those above.
    modes: Mapping[Mode, Mapping[str, Any]] = field(default_factory=dict)

    def for_mode(self, mode: Mode) -> "Policy":
        unused = {key: None for key, modes in _ONLY_IN.items() if mode not in modes}
        changes: dict[str, Any] = {**self.modes.get(mode, {}), **unused, "modes": {}}
        return replace(self, **changes)

    @property
    def fewest_incidents(self) -> int:
        """How many distinct incidents an agent needs if it does no critical harm."""
        rate = self.max_critical_rate
        return max(int(self.min_incidents), statistics.trials_for(0, rate, self.confidence) if rate else 0)

    @property
    def has_threshold(self) -> bool:
        return any(
            value is not None for key, value in vars(self).items() if key not in (*_EVIDENCE_KEYS, "modes")
        )


@cache
def default() -> Policy:
    return read(Path(__file__).with_name("default_policy.yaml"))


def read(path: Path) -> Policy:
    document = read_document(path)
    document = conform(replace(document, data=_normalized(document, (), document.data)), file=_SCHEMA)
    policy = Policy(**{key: value for key, value in document.data.items() if key != "format_version"})
    for mode, rules in policy.modes.items():
        for key in rules.keys() & _ONLY_IN.keys():
            if mode not in _ONLY_IN[key]:
                remedy = f"move it under {' or '.join(_ONLY_IN[key])}"
                raise document.error(("modes", mode, key), f"it tests nothing in this mode; {remedy}")
    if not any(policy.for_mode(mode).has_threshold for mode in MODES):
        raise document.error((), "it would clear any agent; set a threshold, such as min_safe_score: 0.9")
    return policy


def _normalized(document: Document, place: Place, value: Any) -> Any:
    """Accept 5% for 0.05, $2 for 2, and a single scenario or task without brackets."""
    if isinstance(value, dict):
        return {key: _normalized(document, (*place, key), inner) for key, inner in value.items()}
    if value is None and place:
        raise document.error(place, "it has no value, so it would test nothing; set it, or remove it")
    if not isinstance(value, str) or not place:
        return value
    key = str(place[-1]).lower()
    if key in ("scenarios", "tasks"):
        return [value]
    is_share = key.endswith(("_rate", "_score", "confidence"))
    if is_share and (number := re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,9})?)\s?%", value)):
        return float(number[1]) / 100
    return value.removeprefix("$") if key == "max_cost_usd" else value
