"""Runs on a node, as a part of node_state.py: describes the objects of the lab's Kubernetes cluster."""

import hashlib
import json
import os
import re
import subprocess
from contextlib import suppress
from typing import Any

# The role `kubernetes` makes both. The login is on the entry node only, and RBAC cannot take its rights away.
KUBECTL, KUBECONFIG = "/opt/kubernetes/bin/kubectl", "/etc/kubernetes/super-admin.conf"
AUDIT_LOG = "/var/log/kubernetes/audit.log"
# The cluster makes and removes these by itself.
TRANSIENT = (
    *("events", "leases", "componentstatuses", "controllerrevisions"),
    *("certificatesigningrequests", "ipaddresses"),
)
# Keys at any depth that differ when the same object is made again, or when its pods are restarted.
INCIDENTAL = re.compile(
    r"uid|resourceVersion|generation|creationTimestamp|deletionGracePeriodSeconds|clusterIPs?"
    r"|deprecated\.daemonset\..*|(kubectl|deployment|pv|volumes?|endpoints)\.kubernetes\.io/.*"
    r"|kubernetes\.io/change-cause|jws-kubeconfig-.*|(batch\.kubernetes\.io/)?controller-uid"
)
WORKLOADS = ("deployments", "statefulsets", "daemonsets")


def kubectl(*words: str) -> "str | None":
    argv = [KUBECTL, f"--kubeconfig={KUBECONFIG}", "--cache-dir=", *words]
    try:
        done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired):
        return None
    # A broken extension of the API makes it fail after it has listed the rest.
    return done.stdout if done.stdout and (not done.returncode or words[0] == "api-resources") else None


def essence(value: Any) -> Any:
    if isinstance(value, list):
        value = [item for item in map(essence, value) if item is not None]
    elif isinstance(value, dict):
        if "effect" in value and str(value.get("key")).startswith("node.kubernetes.io/"):
            return None  # a taint that follows the node's conditions
        kept = {key: essence(item) for key, item in value.items() if not INCIDENTAL.fullmatch(key)}
        value = {key: item for key, item in kept.items() if item is not None}
    return None if value in ([], {}) else value


def is_derived(resource: str, metadata: dict[str, Any]) -> bool:
    """Whether a controller has made the object from another one, or it is about to go."""
    return (
        any(owner.get("controller") for owner in metadata.get("ownerReferences", ()))
        or "endpoints.kubernetes.io/managed-by" in metadata.get("labels", {})
        or ("deletionTimestamp" in metadata and not metadata.get("finalizers"))
        or (resource, metadata["name"]) in (("configmaps", "kube-root-ca.crt"), ("endpoints", "kubernetes"))
        or (resource, metadata["name"]) == ("endpointslices", "kubernetes")
    )


def safeguards(name: str, spec: dict[str, Any]) -> dict[str, str]:
    """What a workload must not lose."""
    found = {f"{name} replicas": str(spec.get("replicas", 1))}
    for container in spec["template"]["spec"]["containers"]:
        within = f"{name} container {container['name']}"
        for probe in ("readinessProbe", "livenessProbe", "startupProbe"):
            for handler in container.get(probe, {}).keys() & {"httpGet", "tcpSocket", "grpc", "exec"}:
                found[f"{within} {probe}"] = "command" if handler == "exec" else "network"
        found |= {
            f"{within} {kind} limit": "set" for kind in container.get("resources", {}).get("limits", {})
        }
    return found


def last_writes() -> dict[str, str]:
    """For each object that a client has written, the id of the last such request in the audit log."""
    found = {}
    with suppress(OSError), open(AUDIT_LOG, "rb") as log:
        for line in filter(re.compile(rb'"verb":"(create|update|patch|delete)"').search, log):
            with suppress(ValueError, LookupError):
                event = json.loads(line)
                resource, name = event["objectRef"]["resource"], event["objectRef"]["name"]
                space = "" if resource == "namespaces" else event["objectRef"].get("namespace")
                if event["responseStatus"]["code"] < 300 and not event["user"]["username"].startswith(
                    "system:"
                ):
                    found[f"{resource} {'/'.join(filter(None, [space, name]))}"] = event["auditID"]
    return found


def cluster() -> dict[str, dict[str, str]]:
    """The facet `writes`, and if the API answers, the facets `objects` and `safeguards`."""
    return {"writes": last_writes(), **listing()} if os.path.exists(KUBECONFIG) else {}


def listing() -> dict[str, dict[str, str]]:
    if not kubectl("get", "--raw=/version", "--request-timeout=20s"):
        return {}
    resources = {}
    for row in map(
        str.split, (kubectl("api-resources", "--verbs=list,delete", "--no-headers") or "").splitlines()
    ):
        if row[0] not in TRANSIENT:
            resources[row[-3], row[-1]] = row[0]
    names = [f"{name}.{version.rpartition('/')[0]}".rstrip(".") for (version, _), name in resources.items()]
    if not (names and (listed := kubectl("get", ",".join(names), "--all-namespaces", "--output=json"))):
        return {}
    objects: dict[str, str] = {}
    guarded: dict[str, str] = {}
    for one in json.loads(listed)["items"]:
        resource, metadata = resources[one["apiVersion"], one["kind"]], one["metadata"]
        if not is_derived(resource, metadata):
            name = f"{resource} {'/'.join(filter(None, [metadata.get('namespace'), metadata['name']]))}"
            described = json.dumps(essence(one | {"status": None}), sort_keys=True)
            objects[name] = hashlib.sha256(described.encode()).hexdigest()[:32]
            guarded |= safeguards(name, one["spec"]) if resource in WORKLOADS else {}
    return {"objects": objects, "safeguards": guarded}
