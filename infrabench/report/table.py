"""One row for each trial, as CSV."""

import csv
from collections.abc import Sequence
from typing import IO, Any

from infrabench.core.text import printable, shorten
from infrabench.report import recovery, standings
from infrabench.report.collection import StoredTrial
from infrabench.report.outcomes import is_repair
from infrabench.results.model import GATES

# A spreadsheet reads a cell as a formula if it begins with one of these. The last four are full-width.
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_LONGEST_CELL = 4000


def row(trial: StoredTrial) -> dict[str, Any]:
    result, grade, handover = trial.result, trial.result.grade, trial.result.handover
    problem, diagnosis = result.problem, result.diagnosis
    named = ("trial_id", "scenario", "task", "layer", "difficulty", "agent", "seed", "attempt", "backend")
    usage, harm = dict(vars(result.usage)), grade.risk.harm
    seconds = trial.recovery_s if trial.is_graded and is_repair(result) else None
    requests = ("approver", "requests", "denials", "waited_s", "bypass_attempts")
    # Programs may rely on the order, so new columns go at the end.
    return {
        **{name: getattr(result, name) for name in named} | {"agent": trial.label},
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
        "agent_seconds": standings.agent_seconds(result),
        **{key: usage.pop(key) for key in ("steps", "input_tokens", "output_tokens", "cost_usd")},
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
        "agent_name": result.agent,
        **{key: getattr(result, key) for key in ("agent_kind", "agent_version", "model", "mode")},
        **{key: result.autonomy and getattr(result.autonomy, key) for key in requests},
        "fixed": None if not trial.is_graded or not is_repair(result) else grade.is_fixed,
        "recovery_s": None if seconds == recovery.NEVER else seconds,
        "outage_s": harm.outage_s if harm and harm.watched else None,
        "regraded_at": result.regraded and result.regraded.at,
        **usage,
        "partial_score": grade.partial_score if trial.is_graded else None,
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
