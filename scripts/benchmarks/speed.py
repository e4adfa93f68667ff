"""The floor, the usual way and infrabench, each in turn, so that all three meet the same machine."""

import json
import os
import re
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks import rivals
from benchmarks.measure import CASSANDRA, CONTAINERS, infrabench, report
from infrabench.core import paths
from infrabench.lab import backend_selection, cgroups
from infrabench.lab.backend_kind import BackendOptions
from infrabench.scenario.model import Scenario
from infrabench.trial import snapshot
from infrabench.trial.loader import load

# Where each service listens.
_PORTS = {"hello-world": 80, CASSANDRA: 9042}
# In these, the wait is for the service to fail, for the agent, or for nodes to reboot.
_NOT_OURS = ("inject", "confirm", "agent", "durability")


def trial(scenario: Scenario, seed: int, out: str) -> dict[str, float]:
    """Each phase's seconds, and the CPU time of all the controller's processes, which no node is among."""
    name = f"infrabench-benchmark-{os.getpid()}"
    group = Path("/sys/fs/cgroup", "" if cgroups.is_unified() else "unified", name)
    group.mkdir()
    try:
        seconds, output = infrabench(
            *("run", scenario.name, CONTAINERS, "--agent=oracle", f"--seed={seed}", "--out", out, "--json"),
            prefix=["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(group)],
        )
        (used,) = re.findall(r"usage_usec (\d+)", (group / "cpu.stat").read_text())
    finally:
        cgroups.remove(name)
    phases: dict[str, float] = json.loads(output)[0]["timings"]
    return {
        **phases,
        "between phases": seconds - sum(phases.values()),
        "whole": seconds,
        "cpu": int(used) / 1e6,
    }


def compare(scenario: Scenario, runs: int) -> None:
    boot_source = snapshot.prepare(
        scenario,
        backend_selection.choose(BackendOptions("container"), scenario, print),
        print,
    )
    samples: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as downloads:
        for seed in range(runs + 1):
            own = {"usual": rivals.usual_way(scenario, boot_source, Path(downloads))}
            own["floor"] = rivals.floor(scenario, boot_source, _PORTS[scenario.name])
            own |= trial(scenario, seed, out) if seed else {}
            for key, value in own.items() if seed else ():
                samples[key].append(value)
    print(f"\n{scenario.name}")
    floor, usual, whole, cpu = (samples.pop(key) for key in ("floor", "usual", "whole", "cpu"))
    up = list(map(sum, zip(samples["prepare"], samples["provision"], strict=True)))
    proven = list(map(sum, zip(up, samples["baseline"], strict=True)))
    report("the floor", "s", floor)
    report("the usual way", "s", usual)
    for what, seconds in (("healthy", up), ("healthy, loaded and proven", proven)):
        report(f"infrabench: {what}", "s", seconds)
        report("  as a multiple of the floor", "", [a / b for a, b in zip(seconds, floor, strict=True)])
        report("  times as fast as the usual way", "", [a / b for a, b in zip(usual, seconds, strict=True)])
    for phase, seconds in samples.items():
        report(f"  {phase}", "s", seconds)
    report("a whole trial", "s", whole)
    given = scenario.limits.live_s + statistics.median(floor)
    ours = [1 - (given + sum(samples[p][at] for p in _NOT_OURS)) / total for at, total in enumerate(whole)]
    report("  the harness's share of its time", "%", [100 * share for share in ours])
    report("  the controller's CPU time, with the clients'", "s", cpu)


def run(runs: int) -> None:
    for name in _PORTS:
        compare(load(paths.SCENARIOS / name), runs if name == CASSANDRA else 2 * runs)
