"""Writes a regraded trial's folder."""

import shutil
import stat
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.core.files import append_line, write_json
from infrabench.regrade.stored_trial import StoredTrial, files_of
from infrabench.results import playback, store, trajectory
from infrabench.results.model import TrialResult
from infrabench.trial.stored_grading import FILE


def write(trial: StoredTrial, result: TrialResult, out: Path) -> TrialResult:
    """It replaces only an earlier regraded copy of the same trial, and only if that differs."""
    if (
        Path(name := result.trial_id).name != name
        or name.startswith(".")
        or not name.isprintable()
        or not name
    ):
        raise InputError(f"{trial.folder / store.RESULT}: trial_id is not a folder's name")
    folder = out / name
    result = replace(result, folder=folder)
    if folder.exists():
        earlier = store.read_result(folder)
        if not (earlier.regraded and result.regraded) or earlier.started_at != result.started_at:
            raise InputError(f"{folder} exists, and is not a regraded copy; choose another --out")
        if earlier == replace(result, regraded=replace(result.regraded, at=earlier.regraded.at)):
            return earlier
    # No command reads a hidden folder, so none sees half a trial.
    with tempfile.TemporaryDirectory(dir=out, prefix=".regrade-") as scratch:
        _fill(Path(scratch, "new"), trial, result)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        Path(scratch, "new").rename(folder)
    return result


def _fill(folder: Path, trial: StoredTrial, result: TrialResult) -> None:
    for file in files_of(trial.folder):
        copy = folder / file.relative_to(trial.folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        copy.chmod(file.stat().st_mode & 0o666 | stat.S_IWUSR)
    if not (folder / FILE).exists():
        trial.grading.save(folder)
    if (trial.folder / "trajectory.json").exists():
        steps = playback.read(trial.folder).trajectory
        assert isinstance(steps, dict)
        steps["extra"] = (steps.get("extra") or {}) | trajectory.grade_of(result)
        write_json(folder / "trajectory.json", steps)
    if (events := folder / "events.jsonl").exists():
        ending = {"status": result.status, "score": result.score, "error": result.grade.error}
        append_line(events, {"time": round(time.time(), 3), "event": "regraded", **ending})
    write_json(folder / store.RESULT, result.to_json())
