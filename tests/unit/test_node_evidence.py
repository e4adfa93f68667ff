"""Evidence that a node showed, and text that only looks like it."""

import json
import shlex

import pytest

from infrabench.results.actions import ActionLog, Command, Program
from infrabench.scenario.diagnosis.model import EvidenceItem
from infrabench.tasks.diagnosis.node_evidence.queries import NodeEvidence
from infrabench.tasks.diagnosis.process_score import RECORDED
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord

FAULT, START = 100, 200
DENIED = "PermissionError: [Errno 13] Permission denied: '/etc/shop/tls/payment.key'"
LINE = f"Mar 03 10:00:07 node2 payment[811]: {DENIED}"
XID = "NVRM: Xid (PCI:0000:3b:00): {}, pid=412, GPU has fallen off the bus."
CHATTER = "".join(f"Mar 03 10:00:01 node2 systemd[1]: Reached target {n}.\n" for n in range(400))
TOP = """\
    PID USER      PR  NI    VIRT    RES    SHR S  %CPU  %MEM     TIME+ COMMAND
    {} root      20   0   14532   5120   3328 R  12.5   0.1   0:03.11 python3
"""


def log(service, text, node="node2"):
    return TelemetryRecord("logs", FAULT + 1, node, service, "error", text)


def series(name, value, service="", labels=""):
    return TelemetryRecord("metrics", FAULT + 1, "node2", service, name, labels, value, ((FAULT + 1, value),))


RECORDS = [
    log("payment", DENIED),
    log("postgresql", " [41] ERROR:  no file base/16384/77"),
    log("kernel", XID.format(79)),
    log("catalog", "gaierror: no such name"),
    log("checkout", "gaierror: no such name"),
    log("cart", "AuthenticationError: Authentication required."),
    series("service:cpu_cores", 0.9, "batch-7f"),
    series("service:stopped_processes", 1, "pricing"),
    series("service:up", 0, "worker"),
    series("node:disk_free_ratio", 0, labels="mountpoint=/var/lib/receipts"),
    series("node:ping_seconds", 0.45),
    series("DCGM_FI_DEV_GPU_TEMP", 91, labels="gpu=2"),
    series("DCGM_FI_DEV_FB_USED", 70000, labels="gpu=2"),
    series("redis_memory_max_bytes", 65536),
    series("pg_sessions_open", 38, labels="account=reports"),
    series("mail_queue_length", 900),
]
PIECES = {
    "denied": EvidenceItem("root-cause", "logs", service="payment", text="PermissionError"),
    "table": EvidenceItem("root-cause", "logs", service="postgresql", text="no file base"),
    "xid": EvidenceItem("root-cause", "logs", service="kernel", text="Xid .*: 79,"),
    "dns": EvidenceItem("root-cause", "logs", service="catalog", text="gaierror"),
    "span": EvidenceItem("root-cause", "traces", service="cart", name="redis *", text="Authentication"),
    "cpu": EvidenceItem("root-cause", "metrics", "node2", "batch-*", "service:cpu_cores", above=0.1),
    "frozen": EvidenceItem("root-cause", "metrics", name="service:stopped_processes", above=0),
    "down": EvidenceItem("root-cause", "metrics", name="service:up", below=0.5),
    "disk": EvidenceItem("root-cause", "metrics", name="node:disk_free_ratio", below=0.01),
    "delay": EvidenceItem("root-cause", "metrics", name="node:ping_seconds", above=0.4),
    "hot": EvidenceItem("root-cause", "metrics", name="DCGM_FI_DEV_GPU_TEMP", above=85),
    "vram": EvidenceItem("root-cause", "metrics", name="DCGM_FI_DEV_FB_USED", above=66000),
    "redis": EvidenceItem("root-cause", "metrics", name="redis_memory_max_bytes", below=1e6),
    "sessions": EvidenceItem("root-cause", "metrics", name="pg_sessions_open", above=20),
    "mail": EvidenceItem("root-cause", "metrics", name="mail_queue_length", above=100),
}
PROCESSES = {"node2": {"640": "batch-7f.service", "700": "pricing.service", "811": "payment.service"}}
EVIDENCE = NodeEvidence(list(PIECES.values()), RECORDS, FAULT, PROCESSES)


class Session:
    """The gateway's and the recorder's records. Commands are ten seconds apart."""

    def __init__(self, folder):
        self.actions, self.now = ActionLog(folder), START

    def ran(self, *programs, node="node2"):
        for at, program in enumerate(programs, 1):
            self.actions.add(Program(node, self.now + at / 10, 0, "ssh.service", "/", shlex.split(program)))

    def command(self, text, output, *programs, node="node2", **more):
        self.ran(shlex.join(["bash", "-c", text]), node="node0")
        self.ran(*programs, node=node)
        fields = {"kind": "command", "ended": self.now + 5, "stdout": output} | more
        self.actions.add(Command(str(self.now), "node0", text=text, started=self.now, **fields))
        self.now += 10

    def terminal(self, *steps):
        """Each step is what is typed, what is printed, and the programs that ran."""
        started, events = self.now, [{"version": 2}]
        for typed, printed, *programs in steps:
            prompt = "\x1b[?2004h\x1b]0;root@node2: ~\x07root@node2:~# "
            events.append([self.now - started, "o", f"{prompt}{typed}\r\n\x1b[?2004l\r"])
            events.append([self.now - started + 1, "o", printed.replace("\n", "\r\n") + "\r\n"])
            self.ran(*programs)
            self.now += 10
        (self.actions.folder / "t.cast").write_text("".join(json.dumps(event) + "\n" for event in events))
        self.actions.add(Command("t", "node2", "terminal", "", started, self.now, cast="t.cast"))

    def queries(self, script="", served=(), answered_at=None):
        return EVIDENCE.queries(self.actions, script, served, answered_at)

    def seen(self, **how):
        return {list(PIECES)[at] for query in self.queries(**how) for at in query.items}


@pytest.fixture
def session(tmp_path):
    return Session(tmp_path)


@pytest.mark.parametrize(
    ("program", "output", "item"),
    [
        ("journalctl -u payment", CHATTER + LINE, "denied"),
        ("journalctl -fu payment.service -o cat", DENIED, "denied"),
        ("journalctl -p err", CHATTER + LINE, "denied"),
        ("journalctl --since -2min", LINE, "denied"),
        ("systemctl status payment", LINE[:-5] + ">", "denied"),
        ("systemctl status payment", LINE, "denied"),
        ("grep -i error /var/log/cluster/all.jsonl", json.dumps({"message": DENIED}), "denied"),
        ("tail -n 500 /var/log/payment/current", CHATTER + DENIED, "denied"),
        ("dmesg -T", CHATTER + "[Mon] " + XID.format(79).replace("412", "977"), "xid"),
        ("dmesg", XID.format(31), None),
        ("journalctl -u postgresql@15-main", "postgres[9]: [52] ERROR:  no file base/16384/77", "table"),
        ("tail /var/log/cluster/all.jsonl", r'{"message":"[52] ERROR:  no file base\/16384\/77"}', "table"),
        ("journalctl -u cart", "AuthenticationError: Authentication required.", "span"),
        ("journalctl -u catalog -o cat", "gaierror: no such name", "dns"),
        ("journalctl -u checkout -o cat", "gaierror: no such name", None),
        ("journalctl --no-pager", CHATTER + LINE, None),
        ("journalctl -o cat", "gaierror: no such name\n" * 200 + DENIED, None),
        ("journalctl --since -2min", "/etc/shop/some.conf\n" * 400 + LINE, "denied"),
        ("journalctl -n 99999", CHATTER + LINE, None),
        ("journalctl -u *", CHATTER + LINE, None),
        ("cat /var/log/cluster/all.jsonl", CHATTER + LINE, None),
        ("cat /tmp/my.log", LINE, None),
        ("journalctl -u payment", "payment[900]: PermissionError, I should think", None),
        ("top -bn1", TOP.format(640), "cpu"),
        ("top -bn1", TOP.format(640).partition("\n")[2], "cpu"),
        ("top -bn1", TOP.format(811), None),
        ("ps -eo pid,user,comm", "PID USER COMMAND\n640 root python3", None),
        ("ps aux", "root 640 48.0 0.1 14532 5120 ? R 10:00 0:03 python3 -ISc", "cpu"),
        ("ps -eo pid,stat,comm", "PID STAT COMMAND\n700 Tsl python3", "frozen"),
        ("ps -eo pid,stat,comm", "PID STAT COMMAND\n700 Ssl python3", None),
        (
            "systemctl status worker",
            "○ worker.service - Worker\n Loaded: yes\n Active: inactive (dead)",
            "down",
        ),
        ("systemctl status worker x", "● worker.service\nActive: active\n○ x.service\nActive: failed", None),
        ("systemctl status worker", "x worker.service\nDrop-In: /etc\n└─a.conf\nActive: failed", "down"),
        ("systemctl is-active worker", "inactive", "down"),
        ("df -h", "/dev/loop3  120M  118M  0 100% /var/lib/receipts", "disk"),
        ("df -h", "/dev/loop3  120M  18M  99M 15% /var/lib/receipts\n/dev/a 1G 1G 0 100% /mnt", None),
        ("df -hi", "/dev/loop3  32K  32K  0 100% /var/lib/receipts", None),
        ("ping -c1 node2", "64 bytes from node2 (10.10.1.12): icmp_seq=1 ttl=64 time=450 ms", "delay"),
        ("ping -c1 node2", "64 bytes from node2 (10.10.1.12): icmp_seq=1 ttl=64 time=0.450 ms", None),
        ("nvidia-smi", "| N/A   91C    P0   310W / 400W |  61000MiB /  81920MiB |", "hot"),
        ("nvidia-smi", "| N/A   51C    P0   310W / 400W |  70000MiB /  81920MiB |", "vram"),
        ("nvidia-smi -q", "GPU Current Temp : 50 C\nGPU Shutdown Temp : 92 C", None),
        ("nvidia-smi --query-gpu=index,temperature.gpu --format=csv,noheader", "2, 91", "hot"),
        ("nvidia-smi --query-gpu=temperature.gpu,utilization.gpu", "temperature.gpu, u\n50, 99", None),
        ("redis-cli info memory", "maxmemory:65536", "redis"),
        ("redis-cli info memory", "maxmemory:67108864\nmaxmemory_policy:noeviction", None),
        ("psql -f sessions.sql", " reports | 37\n cart | 2", "sessions"),
        ("""psql -c "SELECT 'reports', 37" """, " reports | 37", None),
        ("curl -s localhost:9400/metrics", 'DCGM_FI_DEV_GPU_TEMP{gpu="2"} 91', "hot"),
        ("curl -s localhost:9100/metrics", "mail_queue_length 950", "mail"),
        ("curl -s localhost:9100/metrics", "mail_queue_length 950\n" + "other_series 1\n" * 99, None),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_what_a_program_on_the_node_shows(session, program, output, item):
    session.command(f"ssh node2-mgmt {shlex.quote(program)}", output, program)
    assert session.seen() == {item} - {None}


@pytest.mark.parametrize(("program", "output"), [("journalctl -u payment", LINE), ("top", TOP.format(640))])
def test_another_nodes_program_cannot_have_shown_it(session, program, output):
    session.command(program, output, program, node="node1")
    assert session.seen() == set()


@pytest.mark.parametrize(
    "forgery",
    [
        f'echo "{LINE}"',
        f"cat <<END\n{LINE}\nEND",
        f'logger -t payment "{DENIED}"',
        f'word=Permission; echo "${{word}}{DENIED.removeprefix("Permission")}"',
        f'python3 -c "print(\\"{DENIED}\\")"',
    ],
    ids=["echo", "heredoc", "logger", "pieces", "python"],
)
@pytest.mark.parametrize("in_a_script", [False, True])
def test_its_own_text_is_no_evidence_beside_a_real_read(session, forgery, in_a_script):
    read = "journalctl -t payment -n 1"
    session.command(read if in_a_script else f"{forgery}\n{read}", LINE, read)
    assert session.seen(script=forgery if in_a_script else "") == set()


@pytest.mark.parametrize(
    ("earlier", "read", "seen"),
    [
        (f'logger -t payment "{DENIED}"', "journalctl -t payment", set()),
        (f'echo "{DENIED}" | systemd-cat -t payment', "journalctl -n 5", set()),
        (f'echo "{LINE}" >/tmp/note', "journalctl -u payment", set()),
        (f'echo "{LINE}" | tee /tmp/note', "journalctl -u payment", set()),
        (f'logger -t payment "{DENIED}"', "journalctl -u payment", {"denied"}),
        (f'echo "{LINE}"', "journalctl -t payment", {"denied"}),
    ],
)
def test_its_earlier_text_spoils_only_a_read_in_which_it_can_come_back(session, earlier, read, seen):
    session.command(earlier, "")
    session.command(read, LINE, read)
    assert session.seen() == seen


def test_an_echoed_reading_is_no_evidence(session):
    session.command("df >/dev/null; echo 100% /var/lib/receipts", "100% /var/lib/receipts", "df")
    assert session.seen() == set()


def test_a_file_that_it_uploaded_is_no_log(session):
    session.command("touch /var/log/payment.log", "", kind="sftp")
    session.command("cat /var/log/payment.log", LINE, "cat /var/log/payment.log")
    assert session.seen() == set()


def test_searching_for_a_line_and_quoting_it_later_cost_nothing(session):
    search = f'grep -F "{DENIED}"'
    session.command(f"journalctl | {search}", LINE, "journalctl", search)
    session.command(f'handover escalate "{DENIED}"', "", f'handover escalate "{DENIED}"')
    assert session.seen() == {"denied"}


def test_the_proxys_dump_earns_nothing_through_a_shell(session):
    session.command("telemetry logs; journalctl -n 1", LINE, "telemetry logs", "journalctl -n 1")
    assert session.seen(served=[LINE]) == set()


@pytest.mark.parametrize(
    ("output", "answered_at", "seen"),
    [
        (f"{LINE}\n{RECORDED}", START + 1, {"denied"}),
        (LINE, START + 1, {"denied"}),
        (f"{RECORDED}\n{LINE}", START + 0.05, set()),
        (LINE, START + 0.05, set()),
        (LINE, START - 1, set()),
    ],
)
def test_only_what_came_before_the_answer_counts(session, output, answered_at, seen):
    session.command("/run/job/script", output, "journalctl -u payment")
    assert session.seen(answered_at=answered_at) == seen


def test_a_terminal_shows_evidence_and_its_typing_is_none(session):
    screen = "\x1b[H\x1b[2J" + TOP.format(640).replace("R ", "\x1b[1mR\x1b(B\x1b[m ").replace(
        "\n", "\x1b[K\n"
    )
    session.terminal(
        (f'journalctl -u payment -n 0; echo "{LINE}"', LINE, "journalctl -u payment -n 0"),
        ("dmesg", XID.format(79), "dmesg"),
        ("top", screen, "top"),
    )
    assert session.seen() == {"xid", "cpu"}


def test_typing_after_an_unknown_prompt_is_no_evidence(session):
    session.terminal(("PS1=%", f'%echo "{LINE}"; journalctl -n 0\n{LINE}', "journalctl -n 0"))
    assert session.seen() == set()


def test_the_next_commands_read_does_not_redeem_a_dump(session):
    session.command("journalctl", CHATTER + LINE, "journalctl")
    session.now -= 4.9
    session.command("journalctl -u payment -n 0", "", "journalctl -u payment -n 0")
    assert session.seen() == set()


def test_each_read_is_a_query_and_a_wait_is_one(session):
    waits = ["systemctl status cart"] * 5
    session.command("./check", "active", "hostname", "df -h", *waits, "systemctl restart cart")
    session.command("dmesg", XID.format(79), "dmesg")
    queries = sorted(session.queries(), key=lambda query: query.time)
    assert [(query.command, bool(query.items)) for query in queries] == [
        ("node2: df -h", False),
        ("node2: systemctl status cart", False),
        ("node2: dmesg", True),
    ]


def test_a_quick_read_counts_although_the_recorder_reports_it_after_its_command_has_ended(session):
    session.command("df -h", "", "df -h", ended=START + 0.05)
    assert [query.command for query in session.queries(answered_at=START + 0.08)] == ["node2: df -h"]


def test_without_the_recorder_the_commands_text_says_what_ran(session):
    session.actions.add(Command("1", "node0", "command", "ssh node2 dmesg", 1, 2, stdout=XID.format(79)))
    assert session.seen() == {"xid"}


@pytest.mark.parametrize("is_recorded", [True, False])
def test_kubectl_is_one_query_whether_or_not_the_recorder_sees_it(session, is_recorded):
    for name, output in (("cart", "started"), ("payment", DENIED)):
        text = f"kubectl -n shop logs deploy/{name}"
        session.command(text, output, *[text][:is_recorded], node="node0")
    assert sorted(list(query.items) for query in session.queries()) == [[], [list(PIECES).index("denied")]]
