"""Compares a minimal script, plain Ansible and infrabench. Their runs alternate, so all see the same load."""

import json
import os
import re
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks import alternatives
from benchmarks.measure import CASSANDRA, CONTAINERS, report
from benchmarks.versions import Comparison, Sample, Version, report_versions
from infrabench.backends.container.backend import ContainerBackend
from infrabench.core import paths
from infrabench.lab import cgroups
from infrabench.trial import snapshot
from infrabench.trial.loader import load


def trial(version: Version, scenario: str, seed: int) -> Sample:
    """Return each phase's seconds, and the CPU time of the controller's processes, without the nodes."""
    name = f"infrabench-benchmark-{os.getpid()}"
    group = Path("/sys/fs/cgroup", "" if cgroups.is_unified() else "unified", name)
    group.mkdir()
    in_group = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(group)]
    try:
        with tempfile.TemporaryDirectory() as out:
            options = (CONTAINERS, "--agent=oracle", f"--seed={seed}", "--retries=0", "--out", out, "--json")
            seconds, output = version.infrabench("run", scenario, *options, prefix=in_group)
        (used,) = re.findall(r"usage_usec (\d+)", (group / "cpu.stat").read_text())
    finally:
        cgroups.remove(name)
    phases: dict[str, float] = json.loads(output)[0]["timings"]
    return {
        **phases,
        "between the phases": seconds - sum(phases.values()),
        "the whole command": seconds,
        "the controller's CPU time": int(used) / 1e6,
    }


def warm_up(comparison: Comparison, version: Version, scenario: str) -> None:
    """Build the version's images and its snapshot."""

    def build() -> Sample:
        seconds, _ = version.infrabench("scenario", "up", scenario, CONTAINERS, "--healthy")
        version.infrabench("scenario", "down", scenario)
        return {"seconds": seconds}

    comparison.sample(("warm", scenario, version.name), build)


def hello_world(comparison: Comparison) -> None:
    _compare(comparison, "hello-world", 80, 2 * comparison.runs)


def cassandra(comparison: Comparison) -> None:
    _compare(comparison, CASSANDRA, 9042, comparison.runs)


def _compare(comparison: Comparison, name: str, port: int, runs: int) -> None:
    scenario, versions = load(paths.SCENARIOS / name), comparison.versions()
    boot_source = snapshot.prepare(scenario, ContainerBackend(), print)
    for version in comparison.earlier:
        warm_up(comparison, version, name)

    def floor() -> Sample:
        return {"seconds": alternatives.minimal_script(scenario, boot_source, port)}

    def usual_way() -> Sample:
        return {"seconds": alternatives.plain_ansible(scenario, boot_source)}

    minimal, ansible = [], []
    trials: dict[str, list[Sample]] = defaultdict(list)
    for seed in range(1, runs + 1):
        if seed <= comparison.runs:
            ansible.append(comparison.sample((name, "plain Ansible", seed), usual_way)["seconds"])
        minimal.append(comparison.sample((name, "minimal script", seed), floor)["seconds"])
        for version in versions:
            measure = partial(trial, version, name, seed)
            trials[version.name].append(comparison.sample((name, version.name, seed), measure))

    print(f"\n{name}")
    report("minimal script", "s", minimal)
    report("plain Ansible", "s", ansible)
    healthy = {version: [t["prepare"] + t["provision"] for t in found] for version, found in trials.items()}
    report_versions("a healthy lab", "s", healthy)
    for version_name, seconds in healthy.items():
        ratios = [ours / least for ours, least in zip(seconds, minimal, strict=True)]
        report(f"  divided by the minimal script, {version_name}", "", ratios)
    for phase in trials[comparison.current.name][0]:
        having = {version: found for version, found in trials.items() if phase in found[0]}
        report_versions(phase, "s", {version: [t[phase] for t in found] for version, found in having.items()})
