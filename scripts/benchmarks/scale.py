"""Measures a trial at ten times the usual size: 30 nodes, and 100,000 acknowledged writes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import yaml

from benchmarks.measure import CASSANDRA
from benchmarks.speed import trial, warm_up
from benchmarks.versions import Comparison, report_versions


def _nodes(count: int) -> Mapping[str, Any]:
    nodes = [{"name": f"node{number}", "memory_mb": 256} for number in range(count)]
    # Each node has a store of its own. The clients' total rate is the same at both sizes.
    workload = {"client": "nginx", "rate": 60 / count, "live_rate": 300 / count, "preload": 50}
    symptoms = [{"test": "clients.py::test_requests_fail", "with": {"node": "node0"}}]
    return {"extends": "hello-world", "nodes": nodes, "workload": workload, "symptoms": symptoms}


def nodes(comparison: Comparison) -> None:
    _compare(comparison, {f"{count}-nodes": _nodes(count) for count in (3, 30)})


def writes(comparison: Comparison) -> None:
    _compare(comparison, {"100000-writes": {"extends": CASSANDRA, "workload": {"preload": 100_000}}})


def _compare(comparison: Comparison, scenarios: Mapping[str, Mapping[str, Any]]) -> None:
    trials = {}
    for name, document in scenarios.items():
        folder = comparison.folder / f"scale-{name}"
        folder.mkdir(exist_ok=True)
        header = {"format_version": 1, "name": folder.name}
        (folder / "scenario.yaml").write_text(yaml.safe_dump(header | dict(document)))
        warm_up(comparison, comparison.current, str(folder))
        trials[name] = [
            comparison.sample((name, seed), partial(trial, comparison.current, str(folder), seed))
            for seed in range(1, comparison.runs + 1)
        ]
    print(f"\n{', '.join(trials)}")
    for phase in next(iter(trials.values()))[0]:
        report_versions(phase, "s", {name: [t[phase] for t in found] for name, found in trials.items()})
