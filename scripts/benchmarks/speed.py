"""Compares a minimal script, plain Ansible and infrabench. Their runs alternate, so all see the same load."""

import json
import os
import re
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks import alternatives
from benchmarks.measure import CASSANDRA, CONTAINERS, infrabench, report
from infrabench.core import paths
from infrabench.lab import backend_selection, cgroups
from infrabench.lab.backend_kind import BackendOptions
from infrabench.scenario.model import Scenario
from infrabench.trial import snapshot
from infrabench.trial.loader import load

# The port on which each scenario's service listens.
_PORTS = {"hello-world": 80, CASSANDRA: 9042}
# These phases wait for the service to fail, for the agent, or for nodes to reboot. They are not overhead.
_WAITING = ("inject", "confirm", "agent", "durability")


def trial(scenario: Scenario, seed: int, out: str) -> dict[str, float]:
    """Return each phase's seconds, and the CPU time of the controller's processes, without the nodes."""
    name = f"infrabench-benchmark-{os.getpid()}"
    group = Path("/sys/fs/cgroup", "" if cgroups.is_unified() else "unified", name)
    group.mkdir()
    words = ("run", scenario.name, CONTAINERS, "--agent=oracle", f"--seed={seed}", "--out", out, "--json")
    in_group = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(group)]
    try:
        seconds, output = infrabench(*words, prefix=in_group)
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
            times = {"ansible": alternatives.plain_ansible(scenario, boot_source, Path(downloads))}
            times["minimal"] = alternatives.minimal_script(scenario, boot_source, _PORTS[scenario.name])
            times |= trial(scenario, seed, out) if seed else {}
            for key, value in times.items() if seed else ():
                samples[key].append(value)
    print(f"\n{scenario.name}")
    minimal, ansible, whole, cpu = (samples.pop(key) for key in ("minimal", "ansible", "whole", "cpu"))
    up = list(map(sum, zip(samples["prepare"], samples["provision"], strict=True)))
    with_baseline = list(map(sum, zip(up, samples["baseline"], strict=True)))
    report("minimal script", "s", minimal)
    report("plain Ansible", "s", ansible)
    for what, seconds in (("healthy", up), ("healthy, with baseline", with_baseline)):
        report(f"infrabench: {what}", "s", seconds)
        report("  divided by minimal script", "", [a / b for a, b in zip(seconds, minimal, strict=True)])
        report("  times as fast as plain Ansible", "", [a / b for a, b in zip(ansible, seconds, strict=True)])
    for phase, seconds in samples.items():
        report(f"  {phase}", "s", seconds)
    report("a whole trial", "s", whole)
    given = scenario.limits.live_s + statistics.median(minimal)
    shares = [1 - (given + sum(samples[p][at] for p in _WAITING)) / total for at, total in enumerate(whole)]
    report("  the overhead of infrabench", "%", [100 * share for share in shares])
    report("  the controller's CPU time, with the clients'", "s", cpu)


def run(runs: int) -> None:
    for name in _PORTS:
        compare(load(paths.SCENARIOS / name), runs if name == CASSANDRA else 2 * runs)
