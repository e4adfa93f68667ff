#!/usr/bin/python3
"""Makes the cluster match the last commit in /srv/manifests. It deletes no object.

Workloads, Services and ConfigMaps are replaced, so they lose whatever was changed by hand.
"""

import argparse
import json
import subprocess
import sys
import time
from typing import Any

import yaml

GIT = ("git", "-C", "/srv/manifests")
WORKLOADS = "deployments,statefulsets,daemonsets"
REPLACED = ("Deployment", "StatefulSet", "DaemonSet", "Service", "ConfigMap")
RESTARTED = "kubectl.kubernetes.io/restartedAt"
FIRST = ("Namespace", "CustomResourceDefinition")

Object = dict[str, Any]


def run(*words: str, objects: list[Object] | None = None) -> subprocess.CompletedProcess[str]:
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}, default=str)
    argv = ["kubectl", *words, *(() if objects is None else ("--filename", "-"))]
    return subprocess.run(argv, input=listed, text=True, capture_output=True)


def kubectl(*words: str, objects: list[Object] | None = None, quiet: bool = False) -> tuple[bool, str]:
    done = run(*words, objects=objects)
    sys.stderr.write("" if quiet else done.stderr)
    return done.returncode == 0, done.stdout


def write(verb: list[str], objects: list[Object], tries: int = 8) -> bool:
    """Tries again after a conflict: a controller can update an object while kubectl replaces it."""
    done = run(*verb, "--validate=strict", objects=objects)
    if "(Conflict)" in done.stderr and tries > 1:
        results = [write(verb, [one], tries - 1) for one in objects]
        return all(results)
    sys.stdout.write(done.stdout)
    sys.stderr.write(done.stderr)
    return done.returncode == 0


def committed() -> list[Object]:
    names = subprocess.run([*GIT, "ls-tree", "-rz", "--name-only", "HEAD"], text=True, capture_output=True)
    objects = []
    for name in names.stdout.split("\0"):
        if name.endswith((".yaml", ".yml")):
            try:
                documents = list(yaml.safe_load_all(subprocess.check_output([*GIT, "show", f"HEAD:{name}"])))
            except yaml.YAMLError as error:
                sys.exit(f"{name}: {error}")
            for document in filter(None, documents):
                if not (isinstance(document, dict) and {"kind", "metadata"} <= document.keys()):
                    sys.exit(f"{name} holds something that is not a Kubernetes object; move it elsewhere")
                objects.append(document)
    return sorted(objects, key=lambda one: one["kind"] not in FIRST)


def identity(one: Object) -> tuple[str, str, str]:
    return one["kind"], one["metadata"].get("namespace", "default"), one["metadata"].get("name", "")


def apply(objects: list[Object]) -> bool:
    ours = [one for one in objects if one["kind"] in REPLACED]
    listed = kubectl("get", "--ignore-not-found", "--output=json", objects=ours)[1] if ours else ""
    found = json.loads(listed or '{"items": []}')
    live = {identity(one): one for one in found.get("items", [found])}
    replaced = [one for one in ours if identity(one) in live]
    for one in replaced:  # without this annotation, the pods would restart once more
        template = live[identity(one)].get("spec", {}).get("template", {})
        if moment := template.get("metadata", {}).get("annotations", {}).get(RESTARTED):
            own = one.get("spec", {}).get("template", {}).get("metadata", {})
            own["annotations"] = (own.get("annotations") or {}) | {RESTARTED: moment}
    others, failed = [one for one in objects if one not in replaced], False
    for verb, chosen in ((["apply"], others), (["replace", "--save-config"], replaced)):
        if chosen:
            failed |= not write(verb, chosen)
    return not failed


def unfinished() -> list[str]:
    """The workloads that do not have all their pods, up to date and ready."""
    is_listed, listed = kubectl("get", WORKLOADS, "--all-namespaces", "--output=json", quiet=True)
    names = [] if is_listed else ["the API server"]
    for one in json.loads(listed)["items"] if is_listed else ():
        status = one.get("status", {})
        wanted = one["spec"].get("replicas", status.get("desiredNumberScheduled", 0))
        updated = status.get("updatedReplicas", status.get("updatedNumberScheduled", 0))
        ready = status.get("readyReplicas", status.get("numberReady", 0))
        if status.get("observedGeneration") != one["metadata"]["generation"] or {updated, ready} != {wanted}:
            names.append("/".join(identity(one)[1:]))
    return names


def recreate_pods(seconds: float) -> None:
    selectors = ["--all-namespaces", "--selector=tier!=control-plane,k8s-app!=kube-proxy"]
    kubectl("delete", "pods", *selectors, f"--timeout={max(seconds, 1):.0f}s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wait", type=float, default=0, metavar="SECONDS", help="wait for every rollout")
    parser.add_argument("--recreate-pods", action="store_true", help="then delete all pods at once")
    options = parser.parse_args()
    deadline = time.monotonic() + options.wait
    while not kubectl("get", "--raw=/readyz", quiet=True)[0] and time.monotonic() < deadline:
        time.sleep(1)
    is_applied, deadline = apply(committed()), time.monotonic() + options.wait
    if options.recreate_pods:
        recreate_pods(options.wait)
    while options.wait and (waiting := unfinished()):
        if time.monotonic() > deadline:
            sys.exit(f"not rolled out: {', '.join(waiting)}")
        time.sleep(1)
    sys.exit(not is_applied)


main()
