"""Exports the trials' telemetry and its labels as files that can be used without a lab."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from infrabench.core.errors import InputError
from infrabench.core.files import digest, read_lines
from infrabench.report.collection import StoredTrial
from infrabench.results.diagnosis import SIGNALS, Problem
from infrabench.tasks.diagnosis.telemetry.evidence import FILE

FORMAT_VERSION = 1
_LARGEST = 256 << 20


def export(trials: Sequence[StoredTrial], out: Path) -> list[dict[str, Any]]:
    """Return the labels. They are in a separate file, so a case's folder does not reveal the answer."""
    cases = [trial for trial in trials if trial.result.diagnosis and (trial.folder / "logs" / FILE).is_file()]
    if not cases:
        raise InputError(
            "none of these trials has telemetry; run a scenario with the role telemetry, such as shop"
        )
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"--out: {out} already exists and is not empty; choose a new folder")
    if any((parent / "result.json").exists() for parent in out.resolve().parents):
        raise InputError(f"--out: {out} is in a trial's folder, which must not change; put it elsewhere")
    if huge := [
        t.folder / "logs" / FILE for t in cases if (t.folder / "logs" / FILE).stat().st_size > _LARGEST
    ]:
        raise InputError(f"{huge[0]}: over the limit of {_LARGEST >> 20} MB; leave that trial out")
    try:
        labels = sorted((_write(trial, out) for trial in cases), key=lambda label: str(label["case"]))
        (out / "labels.jsonl").write_text(_lines(labels))
    except (PermissionError, NotADirectoryError) as error:
        raise InputError(f"--out: {out}: {error.strerror}; choose a folder that you can write to") from None
    return labels


def _write(trial: StoredTrial, out: Path) -> dict[str, Any]:
    result, diagnosis, problem = trial.result, trial.result.diagnosis, trial.result.problem or Problem()
    assert diagnosis
    case = f"case-{digest(result.trial_id, result.started_at)[:12]}"
    (out / case).mkdir(parents=True, exist_ok=True)
    records = [line for line in read_lines(trial.folder / "logs" / FILE) if isinstance(line, dict)]
    for signal in SIGNALS:
        entries = [
            {k: v for k, v in r.items() if k != "signal" and v != ""}
            for r in records
            if r.get("signal") == signal
        ]
        (out / case / f"{signal}.jsonl").write_text(_lines(entries))
    chain = diagnosis.process.chain if diagnosis.process else ()
    return {
        "format_version": FORMAT_VERSION,
        "case": case,
        **{key: getattr(result, key) for key in ("scenario", "scenario_digest", "seed", "trial_id")},
        "healthy": problem.healthy,
        "noise": problem.noise,
        "problem": None if problem.healthy else problem.label,
        "fault_at": None if problem.healthy else diagnosis.fault_at,
        "truth": [asdict(cause) for cause in diagnosis.truth],
        "evidence": [{"stage": item.stage, "signal": item.signal, "what": item.what} for item in chain],
    }


def _lines(entries: Sequence[object]) -> str:
    return "".join(json.dumps(entry) + "\n" for entry in entries)
