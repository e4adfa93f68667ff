"""`infrabench fault` on one healthy lab: each kind has its effect, and is undone without a trace."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from lab_support import ByHand, own_home, traces
from support import cli, cli_json, failed, in_ci, update

from infrabench.core import paths
from infrabench.core.wait import wait_until
from infrabench.lab.lab import Lab
from infrabench.scenario import catalog

TLS = """cd /etc/nginx
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=CA -keyout ca.key -out ca.pem
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=node1 -addext subjectAltName=DNS:node1-mgmt \\
  -addext basicConstraints=CA:false -CA ca.pem -CAkey ca.key -keyout site.key -out site.pem
echo 'server { listen 443 ssl; ssl_certificate site.pem; ssl_certificate_key site.key;
  return 200 served; }' >conf.d/tls.conf
systemctl restart nginx
mkdir /srv/documents/old
seq 5000 >/srv/documents/old/report
echo small >/srv/documents/old/note
"""
BREAK = """- hosts: all
  tasks:
    - ansible.builtin.file: { path: /srv/documents/old/note, mode: "{{ mode }}" }
"""
FILES = (
    "find /etc /usr/local /srv/documents/old -path /etc/ssh -prune -o -printf '%p %l %m %U:%G\\n' "
    "-type f -exec md5sum {} + | sort; ls -A /srv/documents | grep '^[.]'; nft list ruleset; "
    "ip -o link | cut -d' ' -f2-7 | sed 's/@[^:]*//'; "
    "systemctl list-units --plain --no-legend --type=service | cut -d' ' -f1"
)

# What is looked at: a node, and a command there.
GET = "node0", "curl -s -m 2 -o /dev/null -w '%{http_code} exit=%{exitcode}' node1-mgmt/old/note"
PUT = "node0", "head -c 200000 /dev/zero | curl -s -o /dev/null -w '%{http_code}' -T - node1-mgmt/new-$RANDOM"
HTTPS = "node1", "curl -sS --cacert /etc/nginx/ca.pem https://node1-mgmt/"
# UDP, which needs no answer, so that each direction is seen alone.
HEARS = (
    "(sleep 0.5; ssh {0}-mgmt 'for i in 1 2 3; do echo heard >/dev/udp/{1}/{2}; sleep 0.2; done') & "
    "timeout 3 nc -luW1 {2} || echo silence; wait"
)
INBOUND = "node1", HEARS.format("node0", "node1", 7000)
OUTBOUND = "node0", HEARS.format("node1", "node0", 7000)
PORT_53 = "node0", HEARS.format("node1", "node0", 53)
LOSS = (
    "node0",
    "ping -c 100 -i 0.01 -W 1 node1 | "
    """awk '/loss/ { print ($4 == 100 ? "all" : $4 < 80 && $4 > 20 ? "half" : $4) }'""",
)
# A whole download, since TCP needs its checksums and segments to survive the delay. The quickest of three.
WAIT = (
    "node0",
    "for i in 1 2 3; do curl -sf -m 20 -o /dev/null -w '%{size_download} %{time_connect}\\n' "
    """node1/old/report; done | sort -k2n | awk 'NR == 1 { print $1, ($2 >= 0.4 ? "late" : "early") }'""",
)
LARGE = "node1", "ping -c 1 -W 2 -M do -s 1400 node0 >/dev/null 2>&1 && echo passes || echo lost"
REPORT = "node0", "curl -s node1-mgmt/old/report | cmp -l - <(seq 5000) | wc -l"
YEARS = (
    "node0",
    (
        "then=$(curl -sI node1-mgmt | sed -n 's/^Date: //p'); "
        'echo years=$((($(date -d "$then" +%s) - $(date +%s) + 1000) / 31536000))'
    ),
)
NAME = "node1", "getent hosts node0 | cut -d' ' -f1 | grep . || echo unknown"
CERTIFICATE = "certificate path=/etc/nginx/site.pem issuer_key=/etc/nginx/ca.key restart=nginx cause="

# The fault, what is looked at, and what that shows without the fault and with it.
CASES = [
    ("partition", INBOUND, "heard", "silence"),
    ("partition", OUTBOUND, "heard", "silence"),
    ("partition direction=inbound peers=node0", INBOUND, "heard", "silence"),
    ("partition direction=outbound", OUTBOUND, "heard", "silence"),
    ("packet-loss percent=50", LOSS, "all", "half"),
    ("delay ms=400", WAIT, "23893 early", "23893 late"),
    ("mtu", LARGE, "passes", "lost"),
    ("process-kill unit=nginx", GET, "200", "exit=7"),
    ("process-freeze unit=nginx", GET, "200", "exit=28"),
    ("descriptors-full unit=nginx", GET, "200", "000"),
    ("disk-full path=/srv/documents", PUT, "201", "50"),
    ("inodes-full path=/srv/documents/old", PUT, "201", "50"),
    ("corrupt path=/srv/documents/old/* bytes=7", REPORT, "0", "7"),
    ("permissions path=/srv/documents/old", GET, "200", "403"),
    ("permissions path=/srv/documents/old/note mode=0600 owner=nobody", GET, "200", "403"),
    ("dns name=node0", NAME, "10.10.1.1", "unknown"),
    ("dns name=NODE0 cause=wrong-record address=10.10.1.2", NAME, "10.10.1.1", "10.10.1.2"),
    ("dns cause=blocked", PORT_53, "heard", "silence"),
    (CERTIFICATE + "expired", HTTPS, "served", "certificate has expired"),
    (CERTIFICATE + "wrong-name", HTTPS, "served", "no alternative certificate subject name"),
    (CERTIFICATE + "untrusted", HTTPS, "served", "unable to get local issuer"),
    ("clock-skew offset_s=63072000 unit=nginx", YEARS, "years=0", "years=2"),
    ("playbook playbook=break.yml undo=mend.yml vars.mode=0600", GET, "200", "403"),
]


class GameDay(ByHand):
    def fault(self, verb, *words, **options):
        return cli("fault", verb, *self._which, *words, **options)

    def inject(self, words):
        kind, *settings = words.split()
        return json.loads(self.fault("inject", kind, "node1", *settings, "--json").stdout)["id"]

    def faults(self):
        return json.loads(self.fault("list", "--json").stdout)

    def shows(self, look, wanted):
        node, command = look
        seen = []

        def holds():
            seen.append(self.ssh(f"{{ {command}; }} 2>&1", node, expect=None))
            assert wanted in seen[-1], seen[-1]
            return True

        wait_until(holds, 20, f"no {wanted!r}", tolerate=(AssertionError,))


@pytest.fixture(scope="module")
def _game_day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game") / "my-incident"
    catalog.copy(paths.SCENARIOS / "hello-world", folder)
    volume = {"path": "/srv/documents", "size_mb": 32, "inodes": 2048}
    update(
        folder,
        nodes=[{"name": "node0", "memory_mb": 256}, {"name": "node1", "memory_mb": 256, "volumes": [volume]}],
        workload={"client": "nginx", "nodes": ["node0"], "rate": 1, "preload": 5},
        faults=[],
        history=False,
    )
    with own_home() as home:
        lab = GameDay(folder, "--healthy")
        lab.ssh("bash -es", "node1", stdin=TLS)
        lab.sound = lab.ssh(FILES, "node1")
        yield lab
        os.environ["INFRABENCH_HOME"] = str(home)
        lab.down()
        assert traces(lab.id) == []


@pytest.fixture
def lab(_game_day, home, monkeypatch, tmp_path):
    monkeypatch.setenv("INFRABENCH_HOME", str(_game_day.home))
    (tmp_path / "break.yml").write_text(BREAK)
    (tmp_path / "mend.yml").write_text(BREAK.replace("{{ mode }}", "0644"))
    yield _game_day
    _game_day.fault("heal")
    assert _game_day.ssh(FILES, "node1").splitlines() == _game_day.sound.splitlines()


# CI has time for one fault of the network, of a process, of a disk, of a name and of a certificate.
IN_CI = ("packet-loss", "process-freeze", "disk-full", "dns name=node0", CERTIFICATE + "expired")
EFFECTS = [
    pytest.param(*case, id=case[0], marks=() if case[0].startswith(IN_CI) else pytest.mark.long)
    for case in CASES
]


@pytest.mark.parametrize(("fault", "look", "sound", "broken"), EFFECTS)
def test_effect_and_undoing(lab, fault, look, sound, broken):
    number = lab.inject(fault)
    lab.shows(look, broken)
    assert [(row["id"], row["active"]) for row in lab.faults()] == [(number, True)]
    lab.fault("heal", number)
    lab.shows(look, sound)


NOTE = "/srv/documents/old/note"
SITE = "path=/etc/nginx/sites-available/default"
WHOLE = f"stat -c '%a %U' {NOTE}; md5sum <{NOTE}; cat /sys/class/net/*/mtu; nft list ruleset"
OVERLAPS = {
    "permissions": (f"permissions path={NOTE} mode=600", f"permissions path={NOTE} mode=0 owner=nobody"),
    "replace, through a link": (
        f"replace {SITE} old=listen new=listen0",
        "replace path=/etc/nginx/sites-enabled/default old=root new=root0",
    ),
    "mtu": ("mtu bytes=1400", "mtu bytes=1300"),
    "file and corrupt": (f"file path={NOTE} content=0123456789", f"corrupt path={NOTE}* bytes=2"),
    "corrupt": (f"corrupt path={NOTE} offset=0 bytes=3", f"corrupt path={NOTE} offset=1 bytes=1"),
    "service": ("service-down unit=nginx", "service-down unit=nginx.service cause=masked"),
    "process": ("descriptors-full unit=nginx", "process-freeze unit=nginx"),
    "file and service": (
        f"replace {SITE} old=listen new=lisen restart=nginx",
        "service-down unit=nginx cause=disabled",
    ),
    "link": ("link-down", "link-down cause=networkd-policy"),
    "playbook and permissions": (
        "playbook playbook=break.yml undo=mend.yml vars.mode=0600",
        f"permissions path={NOTE} owner=nobody",
    ),
}


@pytest.mark.parametrize("first", [0, pytest.param(1, marks=pytest.mark.long)])
@pytest.mark.parametrize("case", in_ci(OVERLAPS, "permissions", "replace, through a link"))
def test_overlapping_faults_heal_in_either_order(lab, case, first):
    look = f"{WHOLE}; systemctl is-active nginx; systemctl is-enabled nginx"
    sound = lab.ssh(look, "node1")
    numbers = [lab.inject(fault) for fault in OVERLAPS[case]]
    lab.fault("heal", numbers.pop(first))
    assert [(row["id"], row["active"]) for row in lab.faults()] == [(numbers[0], True)]
    lab.fault("heal", numbers[0])
    assert lab.faults() == []
    assert lab.ssh(look, "node1") == sound
    journal = Lab(lab.home / "labs" / lab.id).journal
    assert [entry for entry in journal.on_nodes() if "undo" in entry and entry["kind"] == "fault"] == []


@pytest.mark.long
def test_a_fault_that_was_built_on_a_healed_one_ends_with_it(lab):
    first = lab.inject("file path=/etc/extra.conf content=one")
    second = lab.inject("replace path=/etc/extra.conf old=one new=two")
    lab.fault("heal", first)
    assert [(row["id"], row["active"]) for row in lab.faults()] == [(second, False)]


def test_a_one_way_partition_leaves_the_other_way_open(lab):
    lab.inject("partition direction=inbound")
    lab.shows(OUTBOUND, "heard")


def _control(lab, *names):
    """The controller's own view of node1's cgroup, on either kind of host."""
    container = subprocess.check_output(
        ["podman", "--cgroup-manager=cgroupfs", "ps", "-q", "-f", f"name={lab.id}-node1"], text=True
    ).strip()
    found = [
        path
        for top in ((), ("cpu",), ("cpu,cpuacct",))
        for name in names
        for path in Path("/sys/fs/cgroup", *top).glob(f"*{lab.id}/*{container}*/{name}")
    ]
    return found[0].read_text()


@pytest.mark.long
def test_a_cpu_hog_starves_its_node_and_is_kept_to_that_nodes_share(lab):
    waiting = "node1", "ps -eo state=,comm= | grep -c '^R python3' | sed 's/.*/<&>/'"
    usual = _control(lab, "cpu.cfs_quota_us", "cpu.max").split()[0]
    lab.inject("cpu-hog workers=3")
    lab.shows(waiting, "<3>")
    assert _control(lab, "cpu.cfs_quota_us", "cpu.max").split()[0] == "100000"
    lab.fault("heal")
    lab.shows(waiting, "<0>")
    assert _control(lab, "cpu.cfs_quota_us", "cpu.max").split()[0] == usual


def test_a_memory_hog_leaves_no_room_for_other_work(lab):
    work = "echo 1000 >/proc/self/oom_score_adj; python3 -c 'print(len(b\"x\" * 120_000_000))'; echo exit=$?"
    lab.inject("memory-hog percent=65")
    lab.shows(("node1", work), "exit=137")
    lab.fault("heal")
    lab.shows(("node1", work), "exit=0")


@pytest.mark.long
def test_a_fault_that_somebody_has_fixed_is_no_longer_active(lab):
    fixes = {
        "partition": "nft flush ruleset",
        "mtu": "ip link set eth1 mtu 1500",
        "process-freeze unit=cron": "systemctl kill -s CONT cron",
        "descriptors-full unit=nginx": "systemctl kill -s KILL nginx; sleep 1; systemctl restart nginx",
        "disk-full path=/srv/documents leave_mb=4": "rm /srv/documents/.staging-*",
        "corrupt path=/srv/documents/old/report offset=0": "seq 5000 >/srv/documents/old/report",
        "permissions path=/srv/documents/old/note": "chmod 644 /srv/documents/old/note",
    }
    for fault in fixes:
        lab.inject(fault)
    assert [row["active"] for row in lab.faults()] == [True] * len(fixes)
    lab.ssh("; ".join(fixes.values()), "node1")
    assert [row["active"] for row in lab.faults()] == [False] * len(fixes)


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("clock-skew node1 offset_s=60", 2, "name a unit"),
        ("disk-full node1 path=/var", 2, "use a volume"),
        ("disk-full node1 path=/srv/documents/../../var", 3, "not the node's own disk"),
        ("disk-slow node1 disk=root", 2, "--backend libvirt"),
        ("process-kill node1 unit=absent", 3, "has no process"),
        ("corrupt node1 path=/srv/documents/old/note offset=3", 3, "correct the path or the offset"),
    ],
)
def test_a_refused_fault_changes_nothing(lab, words, code, message):
    assert message in lab.fault("inject", *words.split(), expect=code).stderr
    assert lab.faults() == []


def test_a_failed_supply_ignores_the_bmc_until_healed_and_the_volume_keeps_its_files(lab):
    bmc = "ipmitool -I lanplus -C 3 -H node1-bmc -U oncall -f /root/.bmc-password"
    lab.inject("power-off cause=failed-supply")
    assert "Up/On" in lab.ssh(f"{bmc} power on")
    assert "Power Supply" in lab.ssh(f"{bmc} sel list")
    assert "Failure detected" in lab.ssh(f"{bmc} sdr elist")
    assert "is off" in lab.ssh(f"sleep 3; {bmc} power status")
    lab.fault("heal")
    lab.shows(GET, "200")
    assert not failed(cli_json("scenario", "verify", *lab._which, "--gate=immediate"))


@pytest.mark.parametrize("cause", in_ci(["target", "firewall", "ports", "logs"], "target"))
def test_a_boot_failure_shows_only_after_a_reboot(lab, cause):
    unit, port = ("nginx", 80) if cause != "ports" else ("unprivileged", 8000)
    look = "node0", f"curl -s -m 2 -o /dev/null node1-mgmt:{port} && echo served || echo refused"
    if cause == "ports":
        service = "[Service]\nUser=nobody\nExecStart=python3 -m http.server -d /srv 8000\n"
        lab.ssh("cat >/lib/systemd/system/unprivileged.service", "node1", stdin=service)
        lab.ssh("ln -s ../unprivileged.service /lib/systemd/system/multi-user.target.wants", "node1")
        lab.ssh("systemctl start unprivileged", "node1")
    lab.inject(f"boot-failure unit={unit} cause={cause} port={port} logs=/var/log/nginx")
    lab.shows(look, "served")
    assert "firstline" in lab.ssh("journalctl -t sudo", "node1")
    lab.power("cycle", "node1")
    lab.await_ssh("systemctl is-system-running --wait | grep -E 'running|degraded'", "node1")
    lab.shows(look, "refused")
    assert [row["active"] for row in lab.faults()] == [True]
    lab.fault("heal")
    lab.ssh(f"systemctl restart {unit}", "node1")
    lab.shows(look, "served")
    if cause == "ports":
        lab.ssh(
            "systemctl stop unprivileged; rm /lib/systemd/system/{,*.wants/}unprivileged.service", "node1"
        )
