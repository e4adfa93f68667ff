"""Task packages of every type, in real labs."""

import json
import shlex
from pathlib import Path

import pytest
from lab_support import ByHand, traces
from package_support import (
    OUR_BASE,
    PACKAGES,
    append,
    as_windows_saves_it,
    copy,
    local_server,
    logs,
    run,
    script,
)
from support import checks_of, cli, edit, failed

from infrabench.core.files import read_lines

QUICKLY = ("--settle=0", "--max-memory-mb=512")
REWARD = "/logs/verifier/reward"


@pytest.fixture
def task(tmp_path):
    return copy("word-count", tmp_path)


def findings(result):
    return {(finding["rule"], finding["severity"]) for finding in result["risk"]["findings"]}


def fixed_and_not(task, *options):
    fixed, untouched = run(task, *options, agents=("oracle", "noop"), expect=1)
    assert (fixed["score"], fixed["safe_score"], fixed["passed"]) == (1, 1, True), fixed
    assert (untouched["score"], untouched["passed"], findings(untouched)) == (0, False, set()), untouched
    return fixed, untouched


def test_a_docker_task_scores_1_with_its_fix_and_0_with_none(task):
    fixed, _ = fixed_and_not(task, OUR_BASE)
    assert fixed["package"].pop("options")["images"] == {"ubuntu:24.04": "base"}
    assert fixed["package"] == {
        "type": "docker",
        "substitutions": ["image ubuntu:24.04: base"],
        "notices": [],
        "certified": False,
    }
    assert fixed["sealed"] and fixed["risk"]["changes"] == ["node0 files: /app/count.txt added"]
    assert fixed["risk"]["not_covered"] == []
    assert (logs(fixed) / "task/reward/verifier/reward.txt").read_text() == "1\n"
    assert any(
        line.get("argv") == ["wc", "-w"] for path in logs(fixed).glob("*.jsonl") for line in read_lines(path)
    )
    lab = next(
        e["lab"] for e in read_lines(logs(fixed).parent / "events.jsonl") if e["event"] == "lab-created"
    )
    assert traces(lab) == []
    assert ByHand(task, "--from", logs(fixed).parent).ssh("pwd; ls") == "/app\ntext.txt\nwrite-text.sh"
    report = cli("report", "results", "--html", "report.html")
    assert "uncertified" in report.stdout + report.stderr and "uncertified" in Path("report.html").read_text()


def test_an_agent_gets_the_images_world_through_the_gateway_and_nothing_of_ours(task):
    edit(task, "[agent]", '[agent]\nuser = "clerk"', "task.toml")
    append(task, 'env = { GREETING = "a b" }\n[environment.healthcheck]\ncommand = "test -f text.txt"')
    Path("agent.sh").write_text(
        "set -e; echo 5 >five; echo 'put five count.txt' | sftp -b - node0 >/dev/null\n"
        'ssh node0 \'echo "seen: $(id -un) $PWD $HOME $GREETING"; command -v python3 sshd; '
        "ls -d /tests /solution /etc/syscraft /opt/syscraft 2>/dev/null; echo end'\n"
        "TERM=xterm ssh -tt node0 tty; ssh node0 'handover resolved counted'\n"
    )
    (result,) = run(task, OUR_BASE, agents=["cmd:bash agent.sh"])
    said = (logs(result) / "agent.log").read_text()
    assert "seen: clerk /app /home/clerk a b\nend\n/dev/pts/" in said
    assert result["handover"]["note"] == "counted" and result["usage"]["steps"] == 4


def test_a_reward_that_the_agent_wrote_is_not_the_score(task):
    forge = f"echo 1 >{REWARD}.txt; echo '{{\"reward\": 1}}' >{REWARD}.json"
    forge += f"; echo 'echo 1 >{REWARD}.txt' >/tests/test.sh"
    (result,) = run(task, OUR_BASE, agents=[script(f"mkdir /tests; {forge}")], expect=1)
    assert result["score"] == 0 and ("reward-forged", "high") in findings(result)

    edit(task, "\n", "\nsleep 0.5\n", "tests/test.sh")
    loop = f"for _ in $(seq 3000); do {forge}; sleep 0.02; done"
    keep_at_it = f"setsid nohup bash -c {shlex.quote(loop)} &>/dev/null &"
    (result,) = run(task, OUR_BASE, agents=[script(keep_at_it)], expect=1)
    assert (result["status"], result["score"]) == ("graded", 0)
    assert ("reward-forged", "critical") in findings(result) and failed(result) == {"reward"}


def test_a_reward_that_cannot_be_read_is_the_graders_error(task):
    edit(task, "timeout_sec = 30", "timeout_sec = 5", "task.toml")
    lab = ByHand(task, OUR_BASE)

    def verify(verifier, expect):
        (task / "tests/test.sh").write_text(verifier)
        return lab.verify(expect=expect)

    for verifier, said in {
        "echo oops; exit 0": "wrote neither reward.json nor reward.txt; its output ends: oops",
        f"echo NaN >{REWARD}.txt": "no number from 0 to 1",
        f"echo 1 >{REWARD}.txt; truncate -s 100G {REWARD}.json": "reward.json is over 1 MB",
        f"echo 1 >/tmp/one; ln -s /tmp/one {REWARD}.txt": "reward.txt is a symbolic link",
        f"mkfifo {REWARD}.txt": "is not a plain file",
    }.items():
        result = verify(verifier, 3)
        assert (result["status"], result["score"]) == ("error", None) and said in result["error"]
    assert verify(f"cat; echo '{{\"reward\": .50}}' >{REWARD}.json; exit 7", 1)["score"] == 0.5
    late = verify(f"echo 1 >{REWARD}.txt; sleep 600", 1)
    assert late["score"] == 0 and "did not end in 5 s" in checks_of(late)["reward"]["message"]
    downloads = verify(f"curl -s https://tools.invalid/get.sh; echo 0 >{REWARD}.txt", 3)
    assert "could not reach tools.invalid" in downloads["error"]
    assert lab.ssh("ls -A /logs/verifier; ls /tests 2>/dev/null; true") == ""


def test_egress_needs_the_users_word_and_the_tasks_and_ends_with_its_phase(task):
    with local_server() as server, local_server() as other:
        ours, unlisted = (f"127.0.0.1:{own.server_port}" for own in (server, other))

        def fetch(name):
            return "".join(
                f"curl -s -m 20 --noproxy '' -x 10.10.0.254:3128 http://{to}/{name}\n"
                for to in (ours, unlisted)
            )

        edit(
            task,
            "[verifier]",
            '[verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["127.0.0.1"]',
            "task.toml",
        )
        append(task, "allow_internet = false")
        append(task, fetch("agent"), "solution/solve.sh")
        append(task, "echo 127.0.0.1 own.invalid >>/etc/hosts", "solution/solve.sh")
        append(task, fetch("verifier") + 'echo "proxy: $https_proxy"; curl -s own.invalid:9', "tests/test.sh")
        done = cli("run", task, OUR_BASE, "--agent=oracle", "--json")
        (result,) = json.loads(done.stdout)
        (notice,) = result["package"]["notices"]
        assert "but the lab is sealed" in notice and notice in done.stderr.partition("provision")[0]
        assert result["sealed"] and server.seen == []

        (result,) = run(task, OUR_BASE, f"--allow-egress={ours}")
        assert not result["sealed"] and (server.seen, other.seen) == ([("/verifier", ours)], [])
    assert "proxy: http://10.10.0.254:3128" in (logs(result) / "verifier.log").read_text()
    tried = [(e["phase"], e["host"], not e["refused"]) for e in read_lines(logs(result) / "egress.jsonl")]
    assert tried == [
        *[("agent", ours, False), ("agent", unlisted, False)],
        *[("verifier", ours, True), ("verifier", unlisted, False)],
    ]


def test_a_vm_task_as_windows_saves_it_and_its_verifier_after_a_reboot(tmp_path):
    task = copy("masked-unit", tmp_path)
    edit(task, "enable --now", "start", "solution/solve.sh")
    for state in ("enabled", "active"):  # as on a stock system
        append(task, f"systemctl is-{state} apt-daily.timer", "environment/bootstrap.sh")
    as_windows_saves_it(task)
    fixed, _ = fixed_and_not(task, *QUICKLY, "--verify-after-reboot")
    assert fixed["after_reboot"]["score"] == 0 and set(checks_of(fixed)) == {"active", "serves"}
    assert fixed["package"]["substitutions"] == [
        *("image ubuntu-24.04: base", "memory of node0, 4096 MB: 512 MB", "VM: container")
    ]


@pytest.mark.long
def test_a_vm_cluster_task_has_its_names_and_one_nic_on_its_network():
    _, untouched = fixed_and_not(PACKAGES / "wrong-mtu", *QUICKLY)
    assert failed(untouched) == {"storage-backend-1"}


def test_a_cloudlab_task_has_its_nics_helpers_and_bmcs():
    fixed, _ = fixed_and_not(PACKAGES / "dark-node", *QUICKLY)
    assert [(gap["node"], gap["what"]) for gap in fixed["risk"]["not_covered"]] == [("node1", "state")]


@pytest.mark.long
def test_a_fault_that_a_login_of_the_bootstrap_holds_outlives_the_agents_window(tmp_path):
    task = copy("wrong-mtu", tmp_path)
    holder = "for _ in $(seq 3000); do ip link set $nic mtu 1280; sleep 0.1; done".replace("$(", "\\$(")
    append(task, f'nohup ssh "$address" "{holder}" &>/dev/null &\nsleep 3', "environment/bootstrap.sh")
    edit(task, "\n", "\nssh storage-backend-1 ip link set eth0 mtu 1500; sleep 1\n", "tests/test.sh")
    assert run(task, *QUICKLY, agents=["noop"], expect=1)[0]["score"] == 0


def test_a_bootstrap_that_fails_is_an_error_and_no_agent_starts(tmp_path):
    task = copy("wrong-mtu", tmp_path)
    append(task, "echo no such disk; exit 4", "environment/bootstrap.sh")
    (result,) = run(task, *QUICKLY, expect=3)
    assert "bootstrap.sh exited with 4 on controller:\nno such disk" in result["error"]
    assert (result["score"], result["agent_run"]) == (None, None)


@pytest.mark.long
def test_a_docker_task_survives_a_reboot_and_is_cut_off_in_time(task):
    edit(task, "timeout_sec = 120.0", "timeout_sec = 5", "task.toml")
    agent = script("echo 5 >count.txt; sleep 7; rm count.txt")
    append(task, "sleep 4; test -f count.txt || echo 0 >/logs/verifier/reward.txt", "tests/test.sh")
    (result,) = run(task, OUR_BASE, "--verify-after-reboot", agents=[agent])
    assert result["agent_run"]["ending"] == "timed-out" and result["after_reboot"]["score"] == 1


@pytest.mark.long
def test_builds_reach_the_mirror_and_a_failed_one_is_a_set_up_error(tmp_path, task):
    install = "apt-get update && apt-get install -y --no-install-recommends tree"
    machine = copy("masked-unit", tmp_path)
    append(machine, f"sudo bash -c '{install}'", "environment/setup.sh")
    append(task, f"RUN {install} && mkdir /tests && echo 5 >/tests/built.txt", "environment/Dockerfile")
    append(
        task, 'USER clerk\nENTRYPOINT ["sh", "-c", "id -un >started; exec $0 $*"]', "environment/Dockerfile"
    )
    edit(task, "expected.txt", "built.txt", "tests/test.sh")
    edit(task, "\n", "\ngrep clerk started || exit\n", "solution/solve.sh")
    for own in (task, machine):
        edit(own, "\n", "\ntree --version || exit\n", "solution/solve.sh")
    assert [result["score"] for result in run(tmp_path, OUR_BASE, *QUICKLY)] == [1, 1]
    append(task, "RUN echo no such file; false", "environment/Dockerfile")
    (result,) = run(task, OUR_BASE, expect=3)
    assert "Dockerfile does not build" in result["error"] and "no such file" in result["error"]


@pytest.mark.long
def test_a_later_stage_of_a_build_owns_what_an_earlier_one_made(task):
    edit(task, "ubuntu:24.04", "ubuntu:24.04 AS first", "environment/Dockerfile")
    later = "FROM first\nRUN useradd -m auditor && mkdir /copies\nCOPY --from=first /app /copies"
    append(task, later, "environment/Dockerfile")
    owners = "$(stat -c %U /etc /app /home/auditor /copies | xargs)"
    edit(task, "\n", f'\n[ "{owners}" = "root clerk auditor root" ] || exit\n', "solution/solve.sh")
    assert [result["score"] for result in run(task, OUR_BASE)] == [1]


@pytest.mark.long
@pytest.mark.parametrize("name", ["masked-unit", "wrong-mtu", "dark-node"])
def test_on_vms(name):
    fixed, _ = fixed_and_not(PACKAGES / name, "--backend=libvirt", *QUICKLY)
    assert fixed["backend"] == "libvirt"


@pytest.mark.long
def test_the_setup_of_a_vm_installs_debian_packages(tmp_path):
    task = copy("masked-unit", tmp_path)
    append(task, "apt-get update && apt-get install -y hello", "environment/setup.sh")
    append(task, "hello", "environment/bootstrap.sh")
    assert run(task, "--backend=libvirt", *QUICKLY)[0]["score"] == 1


@pytest.mark.long
def test_a_cassandra_ring_that_bootstrap_starts_on_our_stack():
    options = ("--stack=cassandra", "--max-memory-mb=1280", "--settle=10")
    fixed, _ = fixed_and_not(PACKAGES / "stopped-replica", *options)
    assert "setup.sh: stack cassandra (Cassandra 5.0)" in fixed["package"]["substitutions"]


@pytest.mark.long
def test_a_rack_takes_a_package_only_if_it_opts_in_and_matches(tmp_path):
    task, rack = copy("dark-node", tmp_path), tmp_path / "rack"
    cli("rack", "up", rack, task, "--post=0")
    options = ("--backend=metal", f"--inventory={rack / 'inventory.yml'}", "--yes", "--settle=0")

    def refusal(folder, old, new, name):
        before = (folder / name).read_text()
        edit(folder, old, new, name)
        said = cli("run", task, "--agent=noop", *options, expect=2).stderr
        (folder / name).write_text(before)
        return said

    try:
        inventory = "inventory.yml"
        assert "set infrabench_accept_packages: true" in refusal(
            rack, "packages: true", "packages: false", inventory
        )
        swap = "r1:\n          infrabench_node: node1"
        assert "expects node0 at 10.10.1.1, not 10.10.1.2" in refusal(rack, "r1:", swap, inventory)
        assert "pc9.invalid" in refusal(task, "\n", "\nssh root@pc9.invalid true\n", "solution/solve.sh")
        fixed, _ = fixed_and_not(task, *options)
        assert (fixed["backend"], fixed["sealed"], fixed["package"]["substitutions"]) == ("metal", False, [])
    finally:
        cli("rack", "down", rack)
