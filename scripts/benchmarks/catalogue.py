"""Measures each container scenario: the time until its incident is ready, and its lab's memory."""

import json

from benchmarks.containers import incident
from benchmarks.measure import infrabench, report
from infrabench.backends.container.backend import ContainerBackend
from infrabench.scenario import catalog
from infrabench.trial import snapshot
from infrabench.trial.loader import load


def run(runs: int) -> None:
    for scenario in json.loads(infrabench("scenario", "list", "--json")[1]):
        if "container" in scenario["backends"]:
            snapshot.prepare(load(catalog.locate(scenario["name"])), ContainerBackend(), lambda _: None)
            incidents = [incident(scenario["name"], seed + 1) for seed in range(runs)]
            report(f"{scenario['name']} ready", "s", [seconds for seconds, _ in incidents])
            report(f"{scenario['name']} memory", "MB", [megabytes for _, megabytes in incidents])
