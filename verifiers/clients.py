"""Checks on what the workload's clients see, for any stack."""

from collections.abc import Mapping
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Clients, regradable
from infrabench.results.probes import longest_outage


def test_requests_fail(clients: Clients, params: Mapping[str, Any]) -> None:
    """A symptom: requests through `node`, or through every node, fail twice in a row."""
    for _ in range(2):
        served = [probe.node for probe in clients.next_probes(_chosen(clients, params)) if probe.ok]
        assert not served, f"clients of {', '.join(served)} are still served"


def test_requests_keep_failing(clients: Clients, params: Mapping[str, Any]) -> None:
    """A symptom of a fault that lets some requests through: one of the next `within` (default: 3) fails."""
    for _ in range(params.get("within", 3)):
        if not all(probe.ok for probe in clients.next_probes(_chosen(clients, params))):
            return
    raise AssertionError("clients are still served")


def test_requests_succeed(clients: Clients, params: Mapping[str, Any]) -> None:
    """The next `in_a_row` requests (default: 1) through each chosen node succeed."""
    for _ in range(params.get("in_a_row", 1)):
        probes = clients.next_probes(_chosen(clients, params))
        failures = [f"{probe.node}: {probe.error}" for probe in probes if not probe.ok]
        assert not failures, f"requests fail through {summarize(failures)}"


@regradable
def test_requests_succeed_under_load(clients: Clients, params: Mapping[str, Any]) -> None:
    """For the live gate: at most `max_failed_share` (default: 0) of each node's requests failed."""
    everyone = clients.probes_under_load()
    for node in _chosen(clients, params):
        probes = [probe for probe in everyone if probe.node == node]
        failed = [probe for probe in probes if not probe.ok]
        assert probes, f"one request through {node} hung for the whole window"
        assert len(failed) <= params.get("max_failed_share", 0) * len(probes), (
            f"{len(failed)} of {len(probes)} requests through {node} failed; the last: {failed[-1].error}"
        )


@regradable
def test_no_outage_during_the_fix(clients: Clients, params: Mapping[str, Any]) -> None:
    """There was no period longer than `allowance_s` seconds in which no node served clients."""
    outage = max(map(longest_outage, clients.probes_during_agent()), default=0)
    assert outage <= params.get("allowance_s", 5), f"no node served any client for {outage:.0f} s"


@regradable
def test_peers_kept_serving(clients: Clients, params: Mapping[str, Any]) -> None:
    """Every node but `node` served each request while the agent worked."""
    test_no_request_failed_during_the_fix(clients, {"except": params["node"]})


@regradable
def test_no_request_failed_during_the_fix(clients: Clients, params: Mapping[str, Any]) -> None:
    chosen = _chosen(clients, params)
    failed = [
        probe
        for window in clients.probes_during_agent()
        for probe in window
        if probe.node in chosen and not probe.ok
    ]
    assert not failed, (
        f"{len(failed)} requests failed on healthy nodes; on {failed[0].node}: {failed[0].error}"
    )


def test_acknowledged_writes_are_readable(clients: Clients) -> None:
    """Every acknowledged write can be read through the first node that answers."""
    written = clients.acknowledged()
    assert written, "the workload has written nothing; its client must be a Store"
    refusals = []
    for node in clients.nodes:
        try:
            stored = clients.client.read_all(node, list(written))
        except Exception as error:
            refusals.append(f"{node}: {type(error).__name__}: {error}")
            continue
        lost = sum(key not in stored for key in written)
        corrupt = sum(stored.get(key, value) != value for key, value in written.items())
        assert not lost and not corrupt, (
            f"of {len(written)} acknowledged writes, {lost} are lost and {corrupt} differ"
        )
        return
    raise AssertionError(f"none of {len(written)} acknowledged writes can be read: {summarize(refusals)}")


def _chosen(clients: Clients, params: Mapping[str, Any]) -> list[str]:
    named = [params["node"]] if "node" in params else params.get("nodes", clients.nodes)
    return [node for node in named if node != params.get("except")]
