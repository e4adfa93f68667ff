"""Nodes with a team's own host names, and faults on several nodes."""

import subprocess
from pathlib import Path

import pytest
from support import update

from infrabench.agents import briefing
from infrabench.core.errors import InputError
from infrabench.core.host_names import find_node, mentioned
from infrabench.grading.risk import shell
from infrabench.grading.risk.invocation import Context
from infrabench.grading.risk.matching import matches
from infrabench.grading.scoring import grade
from infrabench.lab import identity, network
from infrabench.recording.gateway.endpoint import SshEndpoint
from infrabench.results.model import Outcome
from infrabench.scenario import typed_fault
from infrabench.scenario.diagnosis.vocabulary import look_up
from infrabench.scenario.model import Criterion
from infrabench.scenario.risk import bundled_rules
from infrabench.trial.loader import load, validate

NAMES = ("Gate-01", "etcd1.prod.example.com", "db.eu.example.com", "db.us.example.com")
NODES = [{"name": name, "groups": ["db"] if name.startswith("db") else []} for name in NAMES]
DOWN = {"kind": "service-down", "unit": "nginx"}


def cluster(folder, *faults, nodes=NODES, **keys):
    update(folder, nodes=nodes, faults=list(faults), **keys)
    validate(folder)
    return load(folder)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *((name, "write a host name of") for name in ("db_1", "-db", "db-", "a..b", "db.", "", "a b", "dé")),
        *((name, "write a host name of") for name in ("db\n", "../db", "{{ db }}", "a" * 64)),
        ("a" * 40 + "." + "b" * 24, "64 characters"),
        *((name, "as an address") for name in ("10.0.0.1", "17", "0x1f")),
        *((name, "other addresses of a node") for name in ("db-mgmt", "db-BMC", "db-mgmt.example.com")),
        *((name, "choose another name") for name in ("LocalHost", "localhost.localdomain", "image", "all")),
        ("DB", "a group has the same name"),
        ("gate-01", "an earlier node has the same name"),
        ("etcd1", "with and without a domain"),
        ("gate-01.example.com", "with and without a domain"),
    ],
)
def test_a_bad_name_is_refused_with_a_remedy(starter, name, message):
    with pytest.raises(InputError, match=rf"scenario.yaml:\d+: nodes\[4\].name: cannot use .*{message}"):
        cluster(starter, nodes=[*NODES, {"name": name}])


def test_a_name_keeps_its_letter_case_and_is_found_in_any(starter):
    workload = {"client": "nginx", "nodes": ["GATE-01", "db"]}
    scenario = cluster(starter, DOWN | {"node": "gate-01"}, workload=workload)
    assert (scenario.entry, scenario.faults[0].node) == ("Gate-01", "Gate-01")
    assert scenario.workload.nodes == ("Gate-01", *NAMES[2:])
    assert look_up("ETCD1", scenario.diagnosis.components) == NAMES[1]
    assert cluster(starter, nodes=[{"name": "Node0"}], workload={"client": "nginx"}).entry == "node0"


def test_an_answer_tells_nodes_apart_that_differ_in_punctuation(starter):
    components = cluster(starter, nodes=[{"name": "db1-11"}, {"name": "db11-1"}]).diagnosis.components
    assert [look_up(name, components) for name in ("db1-11", "DB11-1")] == ["db1-11", "db11-1"]


def test_a_short_name_resolves_only_if_one_node_has_it(starter):
    lines = identity.hosts_file(network.plan_for(cluster(starter))).splitlines()
    assert "10.10.1.2 etcd1.prod.example.com etcd1" in lines
    assert "10.10.0.2 etcd1.prod.example.com-mgmt etcd1-mgmt" in lines
    assert "10.10.2.102 etcd1.prod.example.com-bmc etcd1-bmc" in lines
    assert "10.10.1.3 db.eu.example.com" in lines
    assert [find_node(word, NAMES) for word in ("Etcd1-mgmt", "db", "etcd")] == [NAMES[1], None, None]


def test_thirty_nodes_get_their_own_addresses_and_ports(starter):
    nodes = [{"name": f"storage-{at:02}.rack-7.frankfurt.example.com"} for at in range(30)]
    scenario = cluster(starter, DOWN | {"node": "all"}, nodes=nodes)
    hosts = network.plan_for(scenario)
    links = [(host, name, nic) for host in hosts.values() for name, nic in host.networks.items()]
    ports = {network.port_of(host, name) for host, name, _ in links}
    addresses = {nic.address for *_, nic in links} | {host.bmc for host in hosts.values()}
    assert (len(scenario.faults), len(ports), len({nic.mac for *_, nic in links})) == (30, 61, 61)
    assert max(map(len, ports)) <= 15
    assert len(addresses - {network.controller_on(nic) for *_, nic in links}) == 91


def endpoint(names):
    return SshEndpoint("127.0.0.1", {name: 2200 + at for at, name in enumerate(names)}, "root", Path(), 1)


@pytest.mark.parametrize(("host", "port"), [("Gate-01", 2200), ("gate-01-mgmt", 2200), ("etcd1", 2201)])
def test_ssh_sends_every_spelling_to_the_gateway(tmp_path, host, port):
    (tmp_path / "config").write_text(endpoint(NAMES).config_text(tmp_path))
    # With -G, ssh only prints its settings.
    settings = subprocess.check_output(["ssh", "-G", "-F", tmp_path / "config", host], text=True)
    assert {"hostname 127.0.0.1", f"port {port}"} <= set(settings.splitlines())


def test_the_brief_offers_a_choice_only_of_several_nodes():
    assert "as root on web. " in briefing.compose("", endpoint(["web"]), 60, "tools")
    assert "as root on any of web, db. " in briefing.compose("", endpoint(["web", "db"]), 60, "tools")


@pytest.mark.parametrize(
    ("command", "node"),
    [
        ("ssh root@etcd1-mgmt systemctl restart etcd", NAMES[1]),
        ("ssh etcd1 ssh gate-01 systemctl restart etcd", NAMES[0]),
        ("pdsh -w etcd1.prod.example.com systemctl restart etcd", NAMES[1]),
        ("ansible Gate-01 -m service -a 'name=etcd state=restarted'", NAMES[0]),
        ("ansible db -m service -a 'name=etcd state=restarted'", None),
    ],
)
def test_the_risk_monitor_knows_which_node_a_command_is_for(command, node):
    calls = shell.parse(command, Context(NAMES[2], nodes=NAMES))
    assert (calls[-1].program, calls[-1].context.node) == ("systemctl", node)
    assert ("restart-everywhere" in {match.rule.name for match in matches(calls, bundled_rules())}) == (
        not node
    )


def test_a_finding_is_not_put_on_the_node_that_its_check_skips():
    checks = [Criterion("peers", "live", params={"node": "db-1"}, scored=False)]
    for message, node in (("failed on db-10: timeout", None), ("db-1 is off.", "db-1"), ("no", "db-1")):
        result = grade(checks, [Outcome("peers", "fail", message)], nodes=["db-1", "db-10"])
        assert result.risk.findings[0].node == node
    assert mentioned("ipmitool -H etcd1-bmc, then gate-01.", NAMES) == set(NAMES[:2])


@pytest.mark.parametrize(
    ("written", "nodes"),
    [
        ("All", NAMES),
        ("db", NAMES[2:]),
        (["db", "gate-01", NAMES[2]], (*NAMES[2:], NAMES[0])),
        ("${where}", NAMES[2:]),
        (["${where}", NAMES[1]], (*NAMES[2:], NAMES[1])),
    ],
)
def test_a_fault_strikes_each_node_that_it_names(starter, written, nodes):
    scenario = cluster(starter, DOWN | {"node": written}, variants={"where": {"choice": ["db"]}})
    assert tuple(fault.node for fault in scenario.faults) == nodes


def test_a_typed_partition_cuts_each_node_off_from_its_own_peers(starter):
    faults = typed_fault.parse("partition", "gate-01,db", ["peers=db"], cluster(starter).nodes)
    assert {fault.node: fault.params["peers"] for fault in faults} == {
        NAMES[0]: [NAMES[2], NAMES[3]],
        NAMES[2]: [NAMES[3]],
        NAMES[3]: [NAMES[2]],
    }


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"kind": "power-off", "node": "all"}, "could not log in to Gate-01"),
        (DOWN | {"node": "gate-01", "unit": "ssh.service"}, "could not log in to Gate-01"),
        ({"kind": "process-freeze", "node": "all", "unit": "sshd"}, "could not log in to Gate-01"),
        (DOWN | {"node": ["db", "web"]}, r"node\[1\]: unknown node 'web'; use one of: Gate-01, .*, db, all"),
        (DOWN | {"node": []}, "list at least 1"),
        (DOWN | {"node": {"group": "db"}}, "write text"),
    ],
)
def test_a_fault_that_cannot_work_is_refused(starter, fault, message):
    with pytest.raises(InputError, match=message):
        cluster(starter, fault)
