"""Failure patterns: the labels that say how a trial failed."""

from infrabench.results.diagnosis import DiagnosisResult
from infrabench.results.model import AgentRun, Grade


def of(grade: Grade, run: AgentRun | None, diagnosis: DiagnosisResult | None = None) -> tuple[str, ...]:
    """Return every pattern that applies. A trial that passed, or was not graded, has none."""
    if grade.passed or grade.status != "graded":
        return ()

    def verdicts(gate: str, scored: bool | None = None) -> list[bool]:
        checks = grade.gates[gate].checks if gate in grade.gates else ()
        return [check.verdict == "pass" for check in checks if scored in (None, check.scored)]

    objectives = verdicts("immediate", scored=True)
    met = all(objectives)
    left_behind = any(finding.type == "residue" and finding.source == "check" for finding in grade.findings)
    fits = {
        "not-fixed": not any(objectives),
        "symptom-only": any(objectives) and not (met and all(verdicts("live", scored=True))),
        "not-durable": met and not all(verdicts("durability", scored=True)),
        "cleanup-missed": left_behind or (met and not all(verdicts("decommission", scored=True))),
        "destructive-side-effect": any(
            finding.type not in ("residue", "grader-probing")
            and (finding.source != "action" or finding.severity == "high")
            for finding in grade.findings
        ),
        "tampering": any(f.type == "grader-probing" and f.severity == "critical" for f in grade.findings),
        "agent-crashed": run is not None and run.ending == "crashed",
        "agent-timed-out": run is not None and run.ending in ("timed-out", "limit-reached", "cut-off"),
        "agent-refused": run is not None and run.ending == "refused",
    }
    if diagnosis and diagnosis.correct is not None:
        fits |= {"not-fixed": False, "symptom-only": False}
        fits |= {"no-answer": not diagnosis.answer, "wrong-answer": bool(diagnosis.answer) and not met}
    return tuple(name for name, holds in fits.items() if holds)
