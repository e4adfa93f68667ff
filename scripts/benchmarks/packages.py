"""Measures a whole trial of a task package with one container."""

import tempfile
from pathlib import Path

from benchmarks.measure import CONTAINERS, infrabench, report

_TASK = Path(__file__).parents[2] / "tests/data/packages/word-count"


def run(runs: int) -> None:
    with tempfile.TemporaryDirectory() as out:
        trial = ("run", str(_TASK), CONTAINERS, "--image=ubuntu:24.04=base", "--agent=oracle", "--again")
        times = [infrabench(*trial, "--out", out)[0] for _ in range(2 * runs + 1)]
    report("one-container task's trial", "s", times[1:])
