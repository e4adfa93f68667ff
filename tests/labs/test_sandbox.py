"""What a `cmd:` agent can and cannot see."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from agent_support import FIX, KEY, Trial
from support import COMMAND, ROOT, update

from infrabench.core import paths
from infrabench.core.wait import wait_until
from infrabench.lab import processes


def test_a_command_gets_the_brief_and_ssh_and_sees_nothing_else(starter, home):
    Path("home/.ssh").mkdir(parents=True)
    Path("home/.ssh/id_ed25519").write_text("a simulated key")
    Path("results").mkdir()
    Path("results/old.json").write_text("{}")
    Path("earlier/trial/logs").mkdir(parents=True)
    Path("earlier/trial/events.jsonl").touch()
    Path("notes.txt").write_text("shared on purpose\n")
    Path.cwd().chmod(0o755)
    here = Path.cwd()
    unseen = [
        *(starter / "solution/solve.sh", paths.SCENARIOS / "hello-world/solution/solve.sh"),
        *(paths.VERIFIERS / "clients.py", ROOT / ".git/HEAD", ROOT / "infrabench/scenario/risk_rules.yaml"),
        *(here / "results/old.json", here / "home/.ssh/id_ed25519", home / "cache", Path("/etc/shadow")),
        *(here / "earlier/trial/logs", Path("/run/infrabench"), Path(f"/proc/{os.getpid()}/environ")),
    ]
    assert all(path.exists() for path in unseen[:9])
    Path("agent.py").write_text(f"""
import os, socket, subprocess, sys
assert sys.stdin.read() == open(os.environ["BRIEF"]).read()
print("seen:", [path for path in {list(map(str, unseen))} if os.path.exists(path)])
print("run:", os.path.exists("/run"), "socket:", socket.socket(socket.AF_UNIX).connect_ex("engine.sock") == 0)
print(sorted(os.environ), os.getuid() != 0, os.environ["MY_API_KEY"], open("notes.txt").read())
print("named:", "my-incident" in open("/proc/1/cmdline").read())
subprocess.run(["ssh", "-F", os.environ["SSH_CONFIG"], "node0", {FIX!r}], check=True)
subprocess.run(["ssh", "node0", "env; handover escalate done"], check=True)
""")
    variables = os.environ | {"HOME": str(here / "home"), "MY_API_KEY": KEY, "NOT_PASSED": "1"}
    with socket.socket(socket.AF_UNIX) as engine:
        engine.bind("engine.sock")
        engine.listen()
        Path("engine.sock").chmod(0o700)
        # Even with the folders that hold them shared.
        options = ("--env=MY_API_KEY", "--env=MODE=quick", f"--share={here}", f"--share={ROOT}")
        trial = Trial(
            f"cmd:{shlex.quote(sys.executable)} -u agent.py", *options, scenario=starter, env=variables
        )
    lines = trial.log().splitlines()
    assert lines[:2] == ["seen: []", "run: False socket: False"]
    names = "AGENT_LOGS ANSIBLE_INVENTORY BRIEF HOME LANG MODE MY_API_KEY PATH PWD SHELL SSH_CONFIG USER"
    assert lines[2] == f"{names.split()} True *** shared on purpose"
    assert "named: False" in lines
    assert (trial["safe_score"], trial["usage"]["steps"], trial["handover"]["claim"]) == (1, 2, "escalate")
    assert trial.files_with(KEY) == []


def test_reading_the_solution_fails(starter):
    shutil.copy(starter / "solution/solve.sh", "unshared.sh")
    line = f"bash {starter}/solution/solve.sh; cat {paths.SCENARIOS}/*/solution/* unshared.sh"
    trial = Trial(f"cmd:{line}", scenario=starter, expect=1)
    assert trial.log().count("No such file or directory") == 3
    assert (trial["agent_run"]["ending"], trial["score"]) == ("crashed", 0)


@pytest.mark.long
def test_an_agent_whose_time_is_up_saves_its_trace_but_cannot_reach_the_nodes(starter):
    update(starter, limits={"agent_s": 6})
    Path("agent.sh").write_text(f"""
        trap 'is_late=yes' TERM
        ssh node0 hostname >$AGENT_LOGS/trace
        ssh node0 "sleep 8; {FIX}" &
        until [ "$is_late" ]; do sleep 1; done
        ssh node0 '{FIX}' || echo refused >>$AGENT_LOGS/trace
        sleep 3
    """)
    trial = Trial("cmd:bash agent.sh", scenario=starter, expect=1)
    assert (trial["agent_run"]["ending"], trial["score"]) == ("timed-out", 0)
    assert trial.log("agent/trace").splitlines() == ["node0", "refused"]


@pytest.mark.long
def test_a_gigabyte_of_output_leaves_the_controller_small(starter):
    update(starter, limits={"agent_s": 600})
    Path("agent.sh").write_text(f"{FIX}\nyes 0123456789abcdef | head -c {1 << 30}\n")
    peaks = []

    def is_ours(process):
        """A fork shows none of its environment, so its parents must tell."""
        parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
        has_our_home = str(paths.home()).encode() in (process / "environ").read_bytes()
        return has_our_home or (parent != "0" and is_ours(process.with_name(parent)))

    def measured():
        """The command, its supervisor, the gateway and ssh together, with shared pages counted once."""
        ours = processes.matching(lambda p: is_ours(p) and p.stat().st_uid == 0)
        total = 0
        for process in ours:
            try:
                total += sum(
                    int(line.split()[1])
                    for line in (process / "smaps_rollup").open()
                    if line.startswith("Pss:")
                )
            except OSError:
                continue
        peaks.append(total / 1024)
        return run.poll() is not None

    with subprocess.Popen(
        [*COMMAND, "run", starter, "--agent=script:agent.sh"], stdout=subprocess.DEVNULL
    ) as run:
        wait_until(measured, 900, "the trial still runs", every=0.25)
    assert run.returncode == 0
    assert 100 < max(peaks) < 300
    (logs,) = Path("results").glob("*/logs")
    assert f'"output_bytes": {1 << 30}'[:-4] in (logs / "commands.jsonl").read_text()
    assert sum(path.stat().st_size for path in logs.parent.rglob("*")) < 20 << 20
