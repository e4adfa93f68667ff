"""Times a command, and prints a measurement."""

import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

CASSANDRA = "cassandra-nic-split-brain"
CONTAINERS = "--backend=container"


def infrabench(*words: str, prefix: Sequence[str] = (), graded: bool = False) -> tuple[float, str]:
    """Return a command's wall time and its output. With `graded`, a failing grade is not an error."""
    began = time.monotonic()
    done = subprocess.run(
        [*prefix, Path(sys.executable).with_name("infrabench"), *words], capture_output=True, text=True
    )
    if done.returncode not in (0, int(graded)):
        sys.exit(f"infrabench {' '.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return time.monotonic() - began, done.stdout


def report(what: str, unit: str, samples: list[float]) -> None:
    spread = f"{min(samples):.2f} to {max(samples):.2f}"
    print(
        f"{what:<44}{statistics.median(samples):9.2f} {unit:<3} ({spread}, {len(samples)} runs)", flush=True
    )
