"""Measures the time between one trial and the next agent, and how much prefetching slows the gates."""

import itertools
import json
import tempfile
from pathlib import Path

from benchmarks.measure import CASSANDRA, CONTAINERS, infrabench, report
from infrabench.core import paths
from infrabench.core.files import read_lines
from infrabench.results.model import GATES

# The scripted agent sleeps this long before it applies the fix.
_AGENT_SLEEP_S = {"hello-world": 3, CASSANDRA: 30}


def series(name: str, runs: int, option: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fix = (paths.SCENARIOS / name / "solution/solve.sh").read_text()
        agent, out = Path(folder, "agent.sh"), Path(folder, "out")
        agent.write_text(f"sleep {_AGENT_SLEEP_S[name]}\n{fix}")
        words = ("run", name, CONTAINERS, f"--agent=script:{agent}", f"--attempts={runs + 1}", "--jobs=1")
        seconds, output = infrabench(*words, option, "--retries=0", f"--out={out}", "--json")
        results = json.loads(output)
        logs = [read_lines(out / result["trial_id"] / "events.jsonl") for result in results]
    gaps = [
        next(event["time"] for event in later if event.get("phase") == "agent") - earlier[-1]["time"]
        for earlier, later in itertools.pairwise(logs)
    ]
    print(f"\n{name}, {option}: {len(results)} trials in {seconds:.0f} s")
    report("from a trial's end to the next agent", "s", gaps)
    # The last trial is left out, because no lab is prefetched while it runs.
    report("the gates", "s", [sum(result["timings"][gate] for gate in GATES) for result in results[:-1]])


def run(runs: int) -> None:
    for name in _AGENT_SLEEP_S:
        for option in ("--prefetch", "--no-prefetch"):
            series(name, runs if name == CASSANDRA else 2 * runs, option)
