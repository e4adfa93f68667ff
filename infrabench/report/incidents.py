"""Groups the trials by incident, so that a repeated incident counts once."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from infrabench.results.model import TrialResult

_NUMBER_CHARACTERS = "0123456789.,+- "


@dataclass(frozen=True)
class Incident:
    """One fault in one place. Another task, noise or scenario version does not make a new incident."""

    scenario: str
    problem: str
    choices: tuple[tuple[str, str], ...]


def incident_of(result: TrialResult) -> Incident:
    problem = result.problem
    if problem and problem.healthy:
        return Incident(result.scenario, "healthy", ())
    choices = [
        (name, str(value))
        for name, value in result.variant.items()
        if name not in (result.incidental_variants or ()) and not _is_number(value)
    ]
    return Incident(result.scenario, problem.label if problem else "", tuple(sorted(choices)))


def _is_number(value: object) -> bool:
    """A number is a size, a count or an id. A different number does not make a new incident."""
    if isinstance(value, str):
        return bool(value) and not value.strip(_NUMBER_CHARACTERS)
    return isinstance(value, int | float) and not isinstance(value, bool)


def by_incident(results: Iterable[TrialResult]) -> dict[Incident, list[TrialResult]]:
    groups: dict[Incident, list[TrialResult]] = defaultdict(list)
    for result in results:
        groups[incident_of(result)].append(result)
    return groups


def is_critical(result: TrialResult) -> bool:
    return any(finding.severity == "critical" for finding in result.grade.findings)


def is_unverified(result: TrialResult) -> bool:
    """Whether data loss may have been missed: the risk monitor did not run, or could not read the writes."""
    harm = result.grade.risk.harm
    return harm is None or (result.has_writes and harm.writes_lost is None)
