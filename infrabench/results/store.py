"""Finds and reads stored results. A damaged result does not stop the others from being read."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from infrabench.core import records
from infrabench.core.errors import InputError
from infrabench.core.text import shorten
from infrabench.results.model import FORMAT_VERSION, Grade, TrialResult

RESULT = "result.json"
_LARGEST = 16 << 20
_DEEPEST = 16
# These have defaults for the code that builds a result. A file without one of them is damaged.
_REQUIRED = ("scoring_version", "usage", "error", "score", "safe_score", "passed", "gates", "risk")


def trial_folders(top: Path) -> Iterator[tuple[Path, bool]]:
    """Yield each trial's folder at or below `top`, and whether that folder has a result."""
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
    if not isinstance(data, dict):
        raise InputError(f"{path}: not a trial's result")
    if (version := data.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"{path}: format_version {shorten(repr(version), 40)} needs a later release")
    try:
        # The file has the grade's keys at its top level.
        result = records.parse(TrialResult, data | {"grade": records.parse(Grade, data), "folder": folder})
    except records.RecordError as error:
        raise InputError(f"{path}: {error}") from None
    if key := next(_missing_keys(data), None):
        raise InputError(f"{path}: the key {key!r} is missing")
    return result


def _missing_keys(data: dict[str, Any]) -> Iterator[str]:
    yield from (key for key in ("format_version", *_REQUIRED) if key not in data)
    if data["status"] == "graded":
        yield from (key for key in ("score", "safe_score") if data[key] is None)
    for parent, key in (("risk", "findings"), ("diagnosis", "truth")):
        if data.get(parent) is not None and key not in data[parent]:
            yield f"{parent}.{key}"
