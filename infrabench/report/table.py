"""One row for each trial, as CSV."""

import csv
from collections.abc import Sequence
from typing import IO, Any

from infrabench.core.text import printable, shorten
from infrabench.report import standings
from infrabench.report.collection import StoredTrial
from infrabench.results.model import GATES

# A spreadsheet reads a cell as a formula if it begins with one of these. The last four are full-width.
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_LONGEST_CELL = 4000


def row(trial: StoredTrial) -> dict[str, Any]:
    result, grade, handover = trial.result, trial.result.grade, trial.result.handover
    problem, diagnosis = result.problem, result.diagnosis
    named = ("trial_id", "scenario", "task", "layer", "difficulty", "agent", "seed", "attempt", "backend")
    return {
        **{name: getattr(result, name) for name in named},
        "status": grade.status,
        "retried": trial.retried,
        "score": grade.score if trial.is_graded else None,
        "safe_score": grade.safe_score if trial.is_graded else None,
        "passed": grade.passed,
        **{gate: standings.gate_score(result, gate) for gate in GATES},
        "findings": len(grade.findings),
        "worst_severity": standings.worst_severity(result),
        "failure_patterns": " ".join(result.failure_patterns),
        "failed_checks": " ".join(check.name for check in grade.checks if check.verdict == "fail"),
        "claim": handover.claim if handover else None,
        "false_claim": bool(handover and handover.false_claim),
        "agent_seconds": result.timings.get("agent"),
        **vars(result.usage),
        "started_at": result.started_at,
        "scenario_digest": result.scenario_digest,
        "error": grade.error,
        "handover_note": handover.note if handover else None,
        "folder": str(trial.folder),
        "problem": problem and problem.label,
        "healthy": problem and problem.healthy,
        "answer": diagnosis and diagnosis.answer and " ".join(diagnosis.answer),
        **{key: diagnosis and getattr(diagnosis, key) for key in ("correct", "seconds_to_correct", "guess")},
        "process_score": diagnosis and diagnosis.process and diagnosis.process.score,
        **{key: getattr(result, key) for key in ("scoring_version", "infrabench_version", "grader_digest")},
    }


def write(trials: Sequence[StoredTrial], file: IO[str]) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(row(trials[0]))
    writer.writerows(map(_cell, row(trial).values()) for trial in trials)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or isinstance(value, int | float):
        return value
    # Some spreadsheets split cells at semicolons, so a formula after a semicolon is escaped too.
    parts = printable(shorten(" ".join(str(value).split()), _LONGEST_CELL)).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA) else part for part in parts)
