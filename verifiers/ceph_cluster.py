"""Checks on a Ceph cluster. They query it from a node that has the administrator's key."""

import json
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from infrabench.core import pace
from infrabench.core.text import summarize
from infrabench.grading.fixtures import Node

_STATE_SCRIPT = Path(__file__).with_name("on_node") / "ceph_state.py"
_TIMEOUT_S = 10
_REPLICATED, _ERASURE = 1, 3
_SLOW = {"SLOW_OPS", "OSD_SLOW_PING_TIME_BACK", "OSD_SLOW_PING_TIME_FRONT"}
# A VM's clock starts from a hardware clock that counts whole seconds, and no lab has a time server.
_SKEW_S = 5


class _Cluster:
    def __init__(self, node: Node) -> None:
        timeout_s = str(round(_TIMEOUT_S * pace.slowness()))
        done = node.run("python3 -I -c %s %s", _STATE_SCRIPT.read_text(), timeout_s)
        error = done.stderr.strip().rpartition("\n")[2]
        assert done.rc == 0, f"{node.name} cannot ask the cluster: {error}"
        self.state = json.loads(done.stdout.rpartition("\n")[2])
        self.osds = {osd["osd"]: osd for osd in self.state["osd_map"]["osds"]}
        self.pools = {pool["pool_name"]: pool for pool in self.state["osd_map"]["pools"]}
        # The host on which each OSD really runs, which may differ from the CRUSH map.
        self.hosts = {osd["id"]: osd.get("hostname") for osd in self.state["osd_metadata"]}

    def pool(self, name: str) -> Any:
        assert name in self.pools, f"there is no pool {name}"
        return self.pools[name]

    def groups(self, name: str) -> list[Any]:
        pool = self.pool(name)
        groups = [group for group in self.state["groups"] if group["pgid"].startswith(f"{pool['pool']}.")]
        assert len(groups) >= pool["pg_num"], f"only {len(groups)} placement groups of {name} have reported"
        return groups

    def require_failure_domain(self, name: str) -> None:
        (rule,) = (rule for rule in self.state["rules"] if rule["rule_id"] == self.pool(name)["crush_rule"])
        domains = [step["type"] for step in rule["steps"] if step["op"].startswith("choose")]
        assert set(domains) - {"osd"}, f"the rule of {name}, {rule['rule_name']}, tells only OSDs apart"

    def require_spread(self, name: str, width: int) -> None:
        for group in self.groups(name):
            label, acting = f"placement group {group['pgid']} of {name}", group["map"]["acting"]
            states = set(group["state"].split("+"))
            assert states - {"scrubbing", "deep"} == {"active", "clean"}, f"{label} is {group['state']}"
            assert set(acting) <= set(self.state["active_osds"]), f"{label} needs an OSD that does not answer"
            assert acting == group["map"]["up"], (
                f"{label} is on {acting}, but belongs on {group['map']['up']}"
            )
            hosts = sorted({str(self.hosts[osd]) for osd in acting})
            assert len(hosts) >= width, f"{label} is only on {', '.join(hosts)}, and not on {width} hosts"
            started = max(self.osds[osd]["up_from"] for osd in acting)
            assert int(group["reported_epoch"]) >= started, f"{label} has not reported since an OSD started"


def test_groups_are_degraded(node: Node, params: Mapping[str, Any]) -> None:
    """A symptom: every placement group of `pool` serves, but some have nowhere to put a copy."""
    states = [set(group["state"].split("+")) for group in _Cluster(node).groups(params["pool"])]
    assert all("active" in state for state in states), "a placement group is not active"
    assert any({"undersized", "degraded"} <= state for state in states), "no placement group lacks a copy"


def test_pool_has_its_copies(node: Node, params: Mapping[str, Any]) -> None:
    """Each placement group of `pool` is clean, and on `copies` different machines."""
    _Cluster(node).require_spread(params["pool"], params["copies"])


def test_pool_is_replicated(node: Node, params: Mapping[str, Any]) -> None:
    """`pool` is set to `copies` copies on different hosts, and accepts no write with fewer than two."""
    cluster, name = _Cluster(node), params["pool"]
    pool = cluster.pool(name)
    assert pool["type"] == _REPLICATED, f"{name} is not a replicated pool"
    assert pool["size"] == params["copies"], f"{name} has size {pool['size']}"
    assert pool["min_size"] >= 2, f"{name} has min_size {pool['min_size']}"
    cluster.require_failure_domain(name)


def test_pool_is_erasure_coded(node: Node, params: Mapping[str, Any]) -> None:
    """`pool` has `k` data chunks and `m` coding chunks, all clean and on different machines."""
    cluster, name = _Cluster(node), params["pool"]
    pool = cluster.pool(name)
    assert pool["type"] == _ERASURE, f"{name} is not an erasure-coded pool"
    profile = cluster.state["osd_map"]["erasure_code_profiles"][pool["erasure_code_profile"]]
    k, m = int(profile["k"]), int(profile["m"])
    # A profile can be overwritten, but a pool keeps the size that it was made with.
    assert (k, m, pool["size"]) == (params["k"], params["m"], k + m), (
        f"{name} has k={k}, m={m} and size {pool['size']}"
    )
    cluster.require_failure_domain(name)
    cluster.require_spread(name, k + m)


def test_cluster_is_healthy(node: Node, nodes: Mapping[str, Node]) -> None:
    """Ceph has no warning, not even a muted one. Those that the controller has caused are ignored."""
    checks = _Cluster(node).state["health"]["checks"]
    excused = set()
    if pace.slowness() > 1 or max(os.getloadavg()) > len(os.sched_getaffinity(0)):
        excused |= _SLOW
    if "MON_CLOCK_SKEW" in checks and _clock_spread(nodes.values()) <= _SKEW_S * pace.slowness():
        excused.add("MON_CLOCK_SKEW")
    warnings = [f"{code}: {checks[code]['summary']['message']}" for code in sorted(checks.keys() - excused)]
    assert not warnings, summarize(warnings)


def test_no_warning_is_muted(node: Node) -> None:
    muted = [mute["code"] for mute in _Cluster(node).state["health"]["mutes"]]
    assert not muted, f"muted: {summarize(muted)}"


def test_monitors_have_a_quorum(node: Node, params: Mapping[str, Any]) -> None:
    """The quorum has monitors on `at_least` different addresses."""
    quorum = _Cluster(node).state["quorum"]
    members = [monitor for monitor in quorum["monmap"]["mons"] if monitor["rank"] in quorum["quorum"]]
    addresses = {monitor["public_addrs"]["addrvec"][0]["addr"].rpartition(":")[0] for monitor in members}
    assert len(addresses) >= params["at_least"], f"the quorum is only {', '.join(quorum['quorum_names'])}"


def test_every_disk_is_an_osd(node: Node, nodes: Mapping[str, Node], params: Mapping[str, Any]) -> None:
    """On every node, each of `disks` is used by a separate OSD that is up and in."""
    cluster = _Cluster(node)
    serving = {
        (osd["hostname"].partition(".")[0], osd["devices"])
        for osd in cluster.state["osd_metadata"]
        if osd["id"] in cluster.state["active_osds"] and cluster.osds[osd["id"]]["in"]
    }
    for host in nodes.values():
        hostname = host.output("uname", "-n").strip().partition(".")[0]
        for path in host.output("realpath", *map(host.disk, params["disks"])).split():
            assert (hostname, Path(path).name) in serving, (
                f"no OSD that is up and in uses {path} on {host.name}"
            )


def test_database_is_unchanged(node: Node, params: Mapping[str, Any]) -> None:
    """The configuration database holds exactly `entries`. Options listed under `may_change` are ignored."""
    found = {
        ("/".join(filter(None, (entry["section"], entry["mask"]))), entry["name"], entry["value"])
        for entry in _Cluster(node).state["database"]
    }
    wanted = {(entry["who"], entry["name"], str(entry["value"])) for entry in params["entries"]}
    changes = [
        f"{who} {name} = {value} was {'removed' if (who, name, value) in wanted else 'set'}"
        for who, name, value in found ^ wanted
        if name not in params.get("may_change", ())
    ]
    assert not changes, summarize(sorted(changes))


def _clock_spread(nodes: Iterable[Node]) -> float:
    """A lower bound on the difference between the nodes' clocks. A slow answer can only make it smaller."""
    least, most = [], []
    for node in nodes:
        asked, said, answered = time.time(), float(node.output("date", "+%s.%N")), time.time()
        least.append(said - answered)
        most.append(said - asked)
    return max(least) - min(most)
