"""Measures a report of many trials. They are copies of a Cassandra trial, with other names and seeds."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import CASSANDRA, CONTAINERS, infrabench, report


def multiply(trial: Path, out: Path, count: int) -> None:
    result = json.loads((trial / "result.json").read_text())
    for number in range(count):
        folder = out / f"trial-{number}"
        (folder / "logs").mkdir(parents=True)
        for name in ("trajectory.json", "timeline.json", "events.jsonl", "logs/agent-script.txt"):
            (folder / name).hardlink_to(trial / name)
        labels = {
            "agent": f"agent-{number % 10}",
            "scenario": f"scenario-{number // 10 % 20}",
            "seed": number // 200,
        }
        (folder / "result.json").write_text(json.dumps(result | labels | {"trial_id": folder.name}, indent=2))


def measure(out: Path) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of a report in every format."""
    files = [f"--{kind}={out}.{kind}" for kind in ("html", "csv", "junit")]
    began = time.monotonic()
    argv = [sys.executable, "-m", "infrabench", "report", str(out), "--json", *files]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(argv)} failed")
    return time.monotonic() - began, usage.ru_maxrss / 1024


def run(runs: int) -> None:
    with tempfile.TemporaryDirectory() as top:
        (result,) = json.loads(
            infrabench("run", CASSANDRA, CONTAINERS, "--agent=oracle", "--out", top, "--json")[1]
        )
        for count in (1000, 10_000):
            out = Path(top, str(count))
            multiply(Path(top, result["trial_id"]), out, count)
            samples = [measure(out) for _ in range(runs)]
            report(f"a report of {count} trials", "s", [seconds for seconds, _ in samples])
            report("  its peak memory", "MB", [megabytes for _, megabytes in samples])
            report("  its page", "MB", [out.with_suffix(".html").stat().st_size / 2**20])
