"""Finding and reading stored results. Whatever has happened to one, the others can still be read."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from infrabench.core.errors import InputError
from infrabench.core.text import shorten
from infrabench.results.model import FORMAT_VERSION, SEVERITIES, TrialResult

RESULT = "result.json"
_LARGEST = 16 << 20
_DEEPEST = 16
_MOST = 1e15


def trial_folders(top: Path) -> Iterator[tuple[Path, bool]]:
    """Each trial at or below `top`, and whether it has a result."""
    for parent, folders, files in os.walk(top):
        finished = RESULT in files
        if finished or "events.jsonl" in files:
            folders.clear()
            yield Path(parent), finished
        elif len(Path(parent).parts) - len(top.parts) >= _DEEPEST:
            folders.clear()
        folders[:] = sorted(name for name in folders if not name.startswith("."))


def read_json(path: Path, largest: int = _LARGEST) -> Any:
    try:
        if not path.is_file():
            raise InputError(f"{path}: not a file")
        if path.stat().st_size > largest:
            raise InputError(f"{path}: over the limit of {largest >> 20} MB")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON: {error.msg}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not JSON: byte {error.start} is not {error.encoding}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: nested too deeply, or a number is too long") from None


def read_result(folder: Path) -> TrialResult:
    path = folder / RESULT
    data = read_json(path)
    try:
        if (version := data["format_version"]) != FORMAT_VERSION:
            raise InputError(f"{path}: format_version {shorten(repr(version), 40)} needs a later release")
        result = TrialResult.from_json(data)
        _check(result)
    except KeyError as error:
        raise InputError(f"{path}: the key {error} is missing") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    except (TypeError, AttributeError):
        raise InputError(f"{path}: not a trial's result") from None
    return result


def _check(result: TrialResult) -> None:
    """What a report computes with must be what it claims to be."""
    grade = result.grade
    names = ("trial_id", "scenario", "scenario_digest", "setup_digest", "agent", "backend", "task")
    for name in (*names, "started_at", "layer", "difficulty"):
        _require(name, isinstance(getattr(result, name), str))
    for name in ("seed", "attempt", "scoring_version"):
        _require(name, type(getattr(result, name)) is int)
    for name in ("infrabench_version", "grader_digest"):
        _require(name, isinstance(getattr(result, name), str | None))
    _require("variant", isinstance(result.variant, Mapping))
    _require("incidental_variants", _texts(*result.incidental_variants or ()))
    _require("status", grade.status in ("graded", "error"))
    _require("passed", isinstance(grade.passed, bool))
    for name in ("score", "safe_score") if grade.status == "graded" else ():
        _require(name, _within(getattr(grade, name), 1))
    _require("gates", all(gate.score is None or _within(gate.score, 1) for gate in grade.gates.values()))
    _require("gates", all(_texts(c.name, c.verdict, c.message) for c in grade.checks))
    _require("gates", all(_within(c.weight) and _within(c.earned) for c in grade.checks))
    _require("risk", all(f.severity in SEVERITIES and _texts(f.type, f.evidence) for f in grade.findings))
    _require("timings", isinstance(result.timings, Mapping) and all(map(_within, result.timings.values())))
    _require("usage", all(value is None or _within(value) for value in vars(result.usage).values()))
    _require("failure_patterns", _texts(*result.failure_patterns))
    _require("error", _texts(grade.error or ""))
    if problem := result.problem:
        _require("problem", _texts(problem.name, problem.target) and isinstance(problem.noise, bool))
    if found := result.diagnosis:
        _require("diagnosis", all(cause.types and _texts(*cause.types) for cause in found.truth))
        _require("diagnosis", _texts(*found.answer or ()) and _within(found.seconds_to_correct or 0))
        if own := found.process:
            shares = (own.score, own.coverage, own.precision)
            _require(
                "diagnosis", all(_within(s, 1) for s in shares) and _within(own.steps_to_root_cause or 0)
            )
            _require("diagnosis", _texts(*(item.signal for item in own.chain)))


def _texts(*values: object) -> bool:
    return all(isinstance(value, str) for value in values)


def _within(value: object, most: float = _MOST) -> bool:
    return isinstance(value, int | float) and 0 <= value <= most and math.isfinite(value)


def _require(name: str, holds: bool) -> None:
    if not holds:
        raise ValueError(f"{name} has an impossible value")
