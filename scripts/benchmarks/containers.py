"""Measures the time of whole commands, and a lab's memory."""

import json
import re
import tempfile
from pathlib import Path

from benchmarks.measure import CASSANDRA, CONTAINERS, infrabench, report
from infrabench.lab import processes


def peak_megabytes(lab: str) -> float:
    """Return the nodes' peak memory, with their page cache, plus the supervisor's current memory."""
    counters = (f"memory/ib-{lab}/memory.max_usage_in_bytes", f"ib-{lab}/memory.peak")
    nodes = next(
        int(path.read_text()) for name in counters if (path := Path("/sys/fs/cgroup", name)).exists()
    )
    statuses = [(process / "status").read_text() for process in processes.matching(processes.tagged(lab))]
    ours = sum(int(kilobytes) for status in statuses for kilobytes in re.findall(r"VmRSS:\s*(\d+)", status))
    return nodes / 2**20 + ours / 1024


def incident(name: str, seed: int) -> tuple[float, float]:
    """Return the seconds until the incident is ready, and the megabytes used after a load test."""
    seconds, output = infrabench("scenario", "up", name, CONTAINERS, f"--seed={seed}", "--json")
    lab = json.loads(output)["lab"]
    try:
        infrabench("scenario", "verify", name, "--lab", lab, "--gate", "live", graded=True)
        return seconds, peak_megabytes(lab)
    finally:
        infrabench("scenario", "down", name, "--lab", lab)


def run(runs: int) -> None:
    report("--help", "s", [infrabench("--help")[0] for _ in range(5 * runs + 1)][1:])
    with tempfile.TemporaryDirectory() as out:
        trial = ("run", "hello-world", CONTAINERS, "--agent", "oracle", "--out", out, "--again")
        report("hello-world trial", "s", [infrabench(*trial)[0] for _ in range(2 * runs + 1)][1:])
    incidents = [incident(CASSANDRA, seed) for seed in range(runs + 1)][1:]
    report("Cassandra incident ready", "s", [seconds for seconds, _ in incidents])
    report("Cassandra lab's memory", "MB", [megabytes for _, megabytes in incidents])
