"""The ledger, outages, and the comparison of states."""

import pytest

from infrabench.lab.node_state import NodeState, changes
from infrabench.results.probes import Probe, ProbeLog, Write, longest_outage


def test_a_torn_line_costs_the_ledger_nothing_else(tmp_path):
    probe_log = ProbeLog(tmp_path)
    probe_log.add(Write("k", "v\n", "node0", 1))
    with (tmp_path / "writes.jsonl").open("a") as file:
        file.write('{"key": "half')
    assert probe_log.writes() == [Write("k", "v\n", "node0", 1)]


def probes(node, pattern):
    return [Probe(node, at, at + 1, None if mark == "." else "refused") for at, mark in enumerate(pattern)]


@pytest.mark.parametrize(
    ("first", "second", "seconds"),
    [("......", "......", 0), ("......", "xxxxxx", 0), (".xxx..", "xxxxxx", 3), ("xx.xxx", "xxxxxx", 3)],
)
def test_an_outage_is_a_stretch_in_which_no_node_serves(first, second, seconds):
    assert longest_outage(probes("node0", first) + probes("node1", second)) == seconds


def residue(baseline, incident, now, allowed=()):
    surveys = (NodeState(0, {"files": files}, {}) for files in (baseline, incident, now))
    return [f"{change.name} {change.how}" for change in changes("node0", *surveys, {"files": allowed})]


def test_neither_the_fault_nor_its_undoing_is_residue():
    healthy, broken = {"/a": "good"}, {"/a": "bad", "/fault": "x"}
    assert residue(healthy, broken, broken) == []
    assert residue(healthy, broken, healthy) == []
    assert residue(healthy, broken, {"/a": "third"}) == ["/a changed"]
    assert residue(healthy, broken, {"/a": "third"}, ["/a"]) == []


def test_a_new_folder_is_reported_once():
    now = {"/opt/x": "d", "/opt/x/1": "f", "/opt/x/2": "f"}
    assert residue({"/b": "f"}, {"/b": "f"}, now) == ["/b removed", "/opt/x added"]
