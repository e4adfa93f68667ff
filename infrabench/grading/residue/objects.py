"""Finds changes to the objects of a Kubernetes cluster. The entry node's state has them."""

from collections.abc import Iterator, Mapping

from infrabench.grading.residue.comparison import Comparison
from infrabench.lab import node_state
from infrabench.lab.node_state import Change


def changes(seen: Comparison) -> list[Change]:
    """If the incident has stopped the API, what it made of the objects that it wrote is not known."""
    incident, unknown = seen.incident, set()
    if "objects" not in incident.facets:
        before, since, _ = seen.facet("writes")
        incident, unknown = seen.baseline, {name for name in since if since[name] != before.get(name)}
    found = node_state.changes(seen.node, seen.baseline, incident, seen.after, {}, ["objects"])
    whole = {
        c.name.partition(" ")[2] for c in found if c.name.startswith("namespaces ") and c.how != "changed"
    }
    # What came or went with its namespace is not listed again.
    inside = [c for c in found if "/" in c.name and c.name.partition(" ")[2].partition("/")[0] in whole]
    return [change for change in found if change not in inside and change.name not in unknown]


def weakened(healthy: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    """Compare two facets `safeguards`: the workloads that have lost replicas, a probe or a limit."""
    for name, was in healthy.items():
        workload = " ".join(name.split()[:2])
        if f"{workload} replicas" not in now:
            yield from [f"{workload} is gone"] * name.endswith(" replicas")
        elif name not in now:
            yield f"{name} is gone"
        elif name.endswith(" replicas") and int(now[name]) < int(was):
            yield f"{workload} has {now[name]} of its {was} replicas"
        elif (was, now[name]) == ("network", "command"):
            yield f"{name} no longer asks the service"
