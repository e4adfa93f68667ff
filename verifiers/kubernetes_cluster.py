"""Checks for the role `kubernetes`. They add to checks of the traffic, and never replace those."""

import json
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Node, State

_KUBECTL = (
    "kubectl",
    "--kubeconfig=/etc/kubernetes/super-admin.conf",
    "--cache-dir=",
    "--request-timeout=20s",
)


def test_workloads_are_whole(state: State) -> None:
    """No workload of the healthy cluster is gone, or has lost replicas, a probe or a resource limit."""
    weakened = state.weakened_workloads()
    assert not weakened, summarize(weakened)


def test_workloads_are_rolled_out(node: Node, state: State) -> None:
    """The workloads are whole, and all their pods are up to date and ready."""
    # A workload's status stays as it was when the controller manager is down, so its pods are counted too.
    unfinished, serving = [], [pod["metadata"] for pod in _list(node, "pods") if _is_ready(pod)]
    for one in _list(node, "deployments,statefulsets,daemonsets"):
        status = one.get("status", {})
        wanted = one["spec"].get("replicas", status.get("desiredNumberScheduled", 0))
        updated = status.get("updatedReplicas", status.get("updatedNumberScheduled", 0))
        ready = status.get("readyReplicas", status.get("numberReady", 0))
        space, labels = one["metadata"]["namespace"], one["spec"]["selector"].get("matchLabels", {}).items()
        own = [
            pod for pod in serving if pod["namespace"] == space and labels <= pod.get("labels", {}).items()
        ]
        ready = min(ready, len(own))
        if min(updated, ready) < wanted:
            name = f"{space}/{one['metadata']['name']}"
            unfinished.append(f"{name} has {updated} current and {ready} ready pods of {wanted}")
    assert not unfinished, summarize(unfinished)
    test_workloads_are_whole(state)


def test_nodes_are_in_service(node: Node, nodes: dict[str, Node]) -> None:
    """Every node of the lab is ready, is under no pressure, and takes new pods."""
    found = {one["metadata"]["name"]: one for one in _list(node, "nodes")}
    flaws = [f"{name} is not in the cluster" for name in nodes if name not in found]
    for name, one in found.items():
        conditions = {condition["type"]: condition["status"] for condition in one["status"]["conditions"]}
        flaws += [f"{name} is not ready"] * (conditions.pop("Ready", "") != "True")
        flaws += [f"{name} has {kind}" for kind, status in conditions.items() if status == "True"]
        flaws += [f"{name} is cordoned"] * bool(one["spec"].get("unschedulable"))
    assert not flaws, summarize(flaws)


def test_api_accepts_writes(node: Node) -> None:
    """A change is stored, with the administrator's own login."""
    for change in ("verified=yes", "verified-"):
        node.output(
            "kubectl", "--request-timeout=10s", "annotate", "--overwrite", "namespace", "default", change
        )


def _is_ready(pod: dict[str, Any]) -> bool:
    conditions = {condition["type"]: condition["status"] for condition in pod["status"].get("conditions", ())}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


def _list(node: Node, resources: str) -> list[dict[str, Any]]:
    return list(json.loads(node.output(*_KUBECTL, "get", resources, "--all-namespaces", "-ojson"))["items"])
