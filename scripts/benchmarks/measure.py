"""Times a command, and prints a measurement."""

import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

CASSANDRA = "cassandra-nic-split-brain"
CONTAINERS = "--backend=container"


def timed(
    argv: Sequence[str | Path], environment: Mapping[str, str], exit_codes: Sequence[int] = (0,)
) -> tuple[float, str]:
    """Return a command's wall time and its output."""
    began = time.monotonic()
    done = subprocess.run(argv, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode not in exit_codes:
        sys.exit(f"{shlex.join(map(str, argv))} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return time.monotonic() - began, done.stdout


def infrabench(*words: str, graded: bool = False) -> tuple[float, str]:
    """With `graded`, a failing grade is not an error."""
    return timed([Path(sys.executable).with_name("infrabench"), *words], os.environ, (0, int(graded)))


def report(what: str, unit: str, samples: list[float]) -> None:
    spread = f"{min(samples):.2f} to {max(samples):.2f}"
    print(
        f"{what:<58}{statistics.median(samples):9.2f} {unit:<3} ({spread}, {len(samples)} runs)", flush=True
    )
