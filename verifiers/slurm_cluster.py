"""Checks on a cluster of the `slurm` role, mostly through its REST API."""

import re
from collections.abc import Mapping
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Clients, Node

_WORKING = {"idle", "allocated", "mixed"}
_HARMLESS_FLAGS = {"COMPLETING", "PLANNED"}


def test_partition_is_whole(clients: Clients, params: Mapping[str, Any]) -> None:
    """Every node of the workload is in `partition`, and in service."""
    known, partition = _nodes(clients), params["partition"]
    missing = [name for name in clients.nodes if partition not in known.get(name, {}).get("partitions", ())]
    assert not missing, f"{partition} lacks {summarize(missing)}"
    troubles = [trouble for name in clients.nodes if (trouble := _trouble(known[name]))]
    assert not troubles, summarize(troubles)


def test_node_is_out_of_service(clients: Clients, params: Mapping[str, Any]) -> None:
    assert _trouble(_nodes(clients)[params["node"]]), f"{params['node']} is in service"


def test_job_is_queued(clients: Clients, params: Mapping[str, Any]) -> None:
    jobs = clients.client.request("GET", "jobs")["jobs"]
    states = [job["job_state"] for job in jobs if job["name"] == params["name"]]
    assert "PENDING" in states, f"the job {params['name']} is {summarize(states) if states else 'gone'}"


def test_partition_has_its_time_limit(clients: Clients, params: Mapping[str, Any]) -> None:
    name, days = params["partition"], float(params["days"])
    (partition,) = clients.client.request("GET", f"partition/{name}")["partitions"]
    minutes = partition["max_time_limit"]
    assert minutes == days * 24 * 60, f"{name} lets a job run for {minutes} minutes, not {days:g} days"


def test_settings_match(node: Node, params: Mapping[str, Any]) -> None:
    """`settings` maps names to regular expressions, which slurmctld's running configuration must match."""
    running = dict(re.findall(r"(?m)^(\w+) += (.*)$", node.output("scontrol", "show", "config")))
    wrong = [
        f"{key} is {running.get(key)}"
        for key, pattern in params["settings"].items()
        if not re.fullmatch(pattern, running.get(key, ""))
    ]
    assert not wrong, summarize(wrong)


def _nodes(clients: Clients) -> dict[str, Any]:
    return {node["name"]: node for node in clients.client.request("GET", "nodes")["nodes"]}


def _trouble(node: Mapping[str, Any]) -> str | None:
    if node["state"] in _WORKING and _HARMLESS_FLAGS.issuperset(node["state_flags"]):
        return None
    state = "+".join([node["state"], *node["state_flags"]]).lower()
    return f"{node['name']} is {state} ({node['reason'] or 'no reason given'})"
