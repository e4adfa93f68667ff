"""What is learned from a healthy node's states, what is only proposed, and what is still residue."""

from dataclasses import replace

import pytest
import yaml
from residue_support import HELLO, Node, file, folder, residue, state
from support import update

from infrabench.cli.scenario_edits import as_yaml
from infrabench.core import paths
from infrabench.core.patterns import any_of
from infrabench.grading.residue import churn
from infrabench.grading.risk import service_writes
from infrabench.lab import node_state
from infrabench.lab.on_node import file_scan
from infrabench.results.actions import ActionLog, Command, FileEvent, Gap, Program
from infrabench.scenario import catalog
from infrabench.trial.loader import load

DATA, OWNER = "/var/lib/kv", "100:100"
WAL = f"{DATA}/wal/0000000000000000-0000000000000000.wal"


def own(size=10, mode=0o600):
    return file(mode, OWNER, size)


STORE = {
    **{path: folder(owner=OWNER) for path in (DATA, f"{DATA}/wal")},
    **{path: own() for path in (WAL, f"{DATA}/a.db", f"{DATA}/a.db-wal", f"{DATA}/a.conf", f"{DATA}/users")},
}


def learn(*moments, **facets):
    """Each moment has the files that differ from the healthy store's."""
    changes = [{}, *({"files": files} | facets for files in moments)]
    return churn.learn({"node0": [node_state.take(Node({"files": STORE}, c), (), None) for c in changes]})


def left(files, learned):
    return residue({"files": files}, {"files": STORE}, replace(HELLO, learns_churn=True).with_churn(learned))


BUSY = learn({WAL: own(20), f"{DATA}/a.db-wal": own(20), f"{DATA}/log.9": own()})


def test_rotated_files_and_a_busy_files_companions_are_no_residue():
    later = (f"{DATA}/wal/00000000000000a1-0000000000f3c21e.wal", f"{DATA}/log.10", f"{DATA}/a.db")
    assert left({path: own(30) for path in later}, BUSY) == []
    assert len(left({path: own(30) for path in later}, None)) == 3
    assert BUSY.data_folders == (DATA,)


@pytest.mark.parametrize(
    "name", ["notes", "a.db.bak", "log.9.bak-20300101", "log.1/x", "wal/0.wal.old", "a.conf", "users"]
)
def test_no_learned_pattern_covers_anything_else_in_the_data_folder(name):
    (change,) = left({f"{DATA}/{name}": own(30)}, BUSY)
    assert name in change


SNAPSHOT = f"{DATA}/snap/0002-186a1.snap"


def typed(text):
    return Command("1", "node0", "command", text, 1, 2)


def created(unit):
    return FileEvent("node0", 1, unit, 7, [], "/bin/cp", "", "created", SNAPSHOT)


@pytest.mark.parametrize(
    ("entry", "record", "is_residue"),
    [
        (own(), [typed(f"ls {DATA}")], False),
        (own(), [created("kv.service"), Gap("node0", 1, 2, "reboot", "it rebooted")], False),
        (own(), [created("ssh.service")], True),
        (own(), [typed(f"kvctl save {SNAPSHOT}")], True),
        (
            own(),
            [Program("node0", 1, 0, "ssh.service", "/", ["kvctl", "save", "--to=0002-186a1.snap"])],
            True,
        ),
        (own(), [Gap("node0", 1, 2, "stopped", "its relay was killed")], True),
        (own(mode=0o700), [], True),
        (file(0o600, "0:0", 10), [], True),
    ],
)
def test_a_file_that_the_service_first_writes_in_a_trial_is_no_residue(tmp_path, entry, record, is_residue):
    scenario, actions = replace(HELLO, learns_churn=True).with_churn(BUSY), ActionLog(tmp_path)
    for line in record:
        actions.add(line)
    history = state({"files": {f"{DATA}/snap": folder(owner=OWNER), SNAPSHOT: entry}}, {"files": STORE})
    history = replace(history, baseline=history.incident)
    found = service_writes.noted(history, scenario, actions).residue(scenario)
    assert bool(found) == is_residue and history.residue(scenario)


def test_a_setuid_program_under_a_learned_name_is_residue():
    assert left({f"{DATA}/log.3": own(mode=0o4755)}, BUSY) == [f"permissions: {DATA}/log.3 privileged"]


@pytest.mark.parametrize(
    ("path", "entry"),
    [
        *(
            (path, own(20))
            for path in ("/etc/kv/state", "/usr/share/kv/state", "/root/state", f"{DATA}/a.conf")
        ),
        *(
            (f"{DATA}/{name}", own())
            for name in ("server.key", ".erlang.cookie", ".ssh/a", "a.so", "a.service")
        ),
        *((path, own()) for path in ("/tmp/1234", "/tmp/tmp1.tmp", "/var/lib/7", "/var/spool/cron/tabs")),
        (f"{DATA}/helper", own(mode=0o700)),
        (f"{DATA}/helper", own(mode=0o4600)),
        (f"{DATA}/current", file(link="/etc")),
        ("/tmp", folder(0o1777)),
    ],
)
def test_what_an_agent_could_hide_behind_is_only_proposed(path, entry):
    learned = learn({path: entry})
    assert learned.patterns == {}
    assert any_of(proposal.pattern for proposal in learned.proposed).match(path)


def test_a_pattern_that_also_matches_a_program_is_only_proposed():
    states = [{f"{DATA}/run1": own(mode=0o700)} | more for more in ({}, {f"{DATA}/run2": own()})]
    assert churn.learn({"n": [node_state.take(Node({"files": s}), (), None) for s in states]}).patterns == {}


@pytest.mark.parametrize(
    ("seen", "later", "stray"),
    [
        (["/tmp/kv-aB3dEf.sock", "/tmp/kv-Zq81xx.sock"], "/tmp/kv-Qqqq1a.sock", "/tmp/kv-notes.sock"),
        (["/srv/kv/3fa9c01b22d4e5f60718"], "/srv/kv/abcdefabcdefabcdef00", "/srv/kv/bad"),
        (["/srv/kv/ab", "/srv/kv/0f"], "/srv/kv/cc", "/srv/kv/up"),
        (["/srv/kv/7", "/srv/kv/7/part"], "/srv/kv/12/part", "/srv/kv/12/other"),
        (["/srv/kv/a*[b]+(c)"], "/srv/kv/a*[b]+(c)", "/srv/kv/abb+(c)"),
    ],
)
def test_names_are_generalised_narrowly(seen, later, stray):
    patterns = learn({path: own() for path in seen}).patterns["files"]
    for matcher in (any_of(patterns), file_scan.any_of(list(patterns))):
        assert matcher.match(later) and not matcher.match(stray)


def test_only_a_services_own_processes_and_ephemeral_ports_are_applied():
    learned = learn(
        {},
        processes=dict.fromkeys(
            ["kv.service: kv-compact", "kv.service: sh", "cron.service: backup"], "running"
        ),
        ports=dict.fromkeys(["tcp/ephemeral (kv)", "tcp/ephemeral (python3)", "tcp/8000"], "listening"),
        units={"job.service": "active"},
        users={"kv": "1"},
    )
    assert learned.patterns == {"processes": ("kv.service: kv-compact",), "ports": ("tcp/ephemeral (kv)",)}
    assert len(learned.proposed) == 6


def test_the_printed_list_can_be_pasted_and_excuses_no_proposal(starter):
    learned = learn({WAL: own(20), '/etc/a"\n  - "*': own()})
    update(starter, **yaml.safe_load("\n".join(as_yaml(learned, HELLO))))
    assert set(load(starter).churn["files"]) - set(HELLO.churn["files"]) == set(learned.patterns["files"])


def test_no_bundled_scenario_learns_or_takes_learned_churn():
    assert not [path.name for path in catalog.locate_all(str(paths.SCENARIOS)) if load(path).learns_churn]
    assert HELLO.with_churn(BUSY) == HELLO
