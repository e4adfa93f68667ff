"""Faults as people write and type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, cli_json, update

from infrabench import plugins
from infrabench.core.errors import InputError
from infrabench.faults.kinds.dns import with_record
from infrabench.lab.backend_selection import able
from infrabench.scenario import typed_fault
from infrabench.scenario.fault_keys import keys_of
from infrabench.scenario.model import Node
from infrabench.trial.loader import load, scenario_digest

NODES = [Node("node0"), Node("node1"), Node("node2")]


def typed(line):
    kind, node, *words = line.split()
    (spec,) = typed_fault.parse(kind, node, words, NODES)
    return spec


@pytest.mark.parametrize(
    ("line", "params"),
    [
        ("Delay NODE1 MS=50", {"ms": 50, "network": "cluster"}),
        ("partition node1", {"peers": ["node0", "node2"], "direction": "both", "network": "cluster"}),
        ("partition node1 peers=Node2, direction=Inbound", {"peers": ["node2"], "direction": "inbound"}),
        ("clock-skew node1 offset-s=-600", {"offset_s": -600}),
        ("permissions node1 path=/a mode=0640", {"mode": "0640"}),
        ("file node1 path=/a content=x=${y},1", {"content": "x=${y},1"}),
        ("replace node1 path=/a old=80 new=", {"old": "80", "new": ""}),
    ],
)
def test_typed_settings(line, params):
    spec = typed(line)
    assert spec.node == "node1"
    assert spec.params | params == spec.params


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dealy node1", "unknown kind of fault 'dealy'; did you mean 'delay'"),
        ("delay node7", "delay: node: unknown node 'node7'"),
        ("delay node1 200", "write KEY=VALUE"),
        ("delay node1 ms=fast", "delay: ms: found 'fast'; write a whole number"),
        ("delay node1 ms=1 MS=2", "given twice"),
        ("delay node1 ms=${x}", "only a scenario has variants"),
        ("delay node1 mss=1", "delay: mss: unknown key"),
        ("delay node1 kind=mtu", "given twice"),
        ("process-kill node1", "'unit' is missing"),
        ("partition node1 peers=node1", "no peer"),
        ("permissions node1 path=/a mode=999", "mode"),
        ("dns node1", "add its name"),
        ("certificate node1 path=/a cause=expired", "issuer_key"),
        ("script node1 script=absent.sh", "no file 'absent.sh'"),
        ("script node1 script=a env=1", "write env.NAME=VALUE"),
    ],
)
def test_a_mistyped_fault_names_the_key_and_the_remedy(line, message):
    with pytest.raises(InputError) as refusal:
        typed(line)
    assert message in str(refusal.value)


@given(st.data())
def test_no_words_cause_a_traceback(data):
    kind = data.draw(st.sampled_from(plugins.names("faults")))
    word = st.builds(
        "{}{}{}".format,
        st.sampled_from([*keys_of(kind), ""]),
        st.sampled_from(["=", ".a=", ""]),
        st.sampled_from(["/a", "20", "1.0", "", "node0", "\0", "${a}", "é"]),
    )
    try:
        (spec,) = typed_fault.parse(kind, "node1", data.draw(st.lists(word, max_size=4)), NODES)
        assert spec.node == "node1"
    except InputError as refusal:
        assert str(refusal).startswith(f"{kind}: ")


def test_the_list_has_every_kind_and_needs_no_lab():
    assert [row["kind"] for row in cli_json("fault", "list")] == plugins.names("faults")
    assert "no lab of 'x' is up" in cli("fault", "heal", "x", expect=2).stderr


@pytest.mark.parametrize(
    ("fault", "backends"),
    [
        ({"kind": "disk-full", "path": "/srv/documents/a"}, ["container", "libvirt", "metal"]),
        ({"kind": "inodes-full", "path": "/srv"}, ["libvirt", "metal"]),
        ({"kind": "clock-skew", "offset_s": 60}, ["libvirt", "metal"]),
        ({"kind": "power-off", "cause": "failed-supply"}, ["container", "libvirt"]),
    ],
)
def test_a_fault_that_would_meet_the_controller_needs_another_backend(starter, fault, backends):
    nodes = [{"name": "node0"}, {"name": "node1", "volumes": [{"path": "/srv/documents"}]}]
    update(starter, nodes=nodes, faults=[fault | {"node": "node1"}])
    assert able(load(starter)) == backends


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"nodes": [{"name": "node0", "volumes": [{"path": "/a"}, {"path": "/a/b"}]}]}, "overlaps"),
        ({"nodes": [{"name": "node0", "volumes": [{"path": "/a/../etc"}]}]}, "wrong form"),
        ({"stack": {"roles": ["nginx", "runbooks"]}}, "add runbooks/"),
        ({"fixes_from": "helo-world"}, "did you mean 'hello-world'"),
    ],
)
def test_bad_volumes_runbooks_and_lenders_are_refused(starter, keys, message):
    update(starter, **keys)
    assert message in cli("scenario", "validate", starter, expect=2).stderr


def test_borrowed_fixes_fill_in_for_missing_scripts(starter):
    update(starter, fixes_from="hello-world")
    before = scenario_digest(load(starter))
    (starter / "controls/residue-left.sh").unlink()
    scenario = load(starter)
    assert scenario.controls["residue-left"].script.parts[-3] == "hello-world"
    assert scenario.controls["documents-wiped"].script.parts[-3] == "my-incident"
    assert scenario_digest(scenario) != before


def test_a_broken_record_spares_the_other_names_on_its_line():
    hosts = b"# db\n10.0.0.1 db DB.example cache\n10.0.0.2 web # db\n"
    assert with_record("DB", None, hosts) == b"# db\n10.0.0.1 DB.example cache\n10.0.0.2 web # db\n"
    assert with_record("web", "10.0.0.9", hosts).splitlines()[2:] == [b"10.0.0.9 web"]
    with pytest.raises(ValueError, match="has no record"):
        with_record("mail", None, hosts)
