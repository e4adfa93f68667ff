"""How soon each container scenario's incident is ready, and its lab's memory."""

import json

from benchmarks.containers import incident
from benchmarks.measure import infrabench, report


def run(runs: int) -> None:
    for scenario in json.loads(infrabench("scenario", "list", "--json")[1]):
        if "container" in scenario["backends"]:
            incidents = [incident(scenario["name"], seed) for seed in range(runs + 1)][1:]
            report(f"{scenario['name']} ready", "s", [seconds for seconds, _ in incidents])
            report(f"{scenario['name']} memory", "MB", [megabytes for _, megabytes in incidents])
