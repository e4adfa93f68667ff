"""Many trials on one machine."""

import signal
import subprocess
from pathlib import Path

import pexpect
import pytest
from agent_support import FIX
from campaign_support import OUT, await_results, labs_made, logs, quick, span, stored
from lab_support import traces
from support import COMMAND, cli, cli_json, update

from infrabench.lab import cgroups


def test_a_killed_campaign_resumes_with_nothing_lost_doubled_or_leaked(starter, home):
    Path("fix.sh").write_text(FIX)
    words = ["run", quick(starter), "--agent=oracle", "--agent=script:fix.sh", "--attempts=4"]
    with subprocess.Popen([*COMMAND, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        await_results(2, run)
        run.send_signal(signal.SIGKILL)
    before = stored()
    assert len(before) < 8
    assert cli_json("lab", "list")
    results = cli_json(*words)
    assert [(r["seed"], r["agent"]) for r in results] == [
        (seed, agent) for seed in (1, 2, 3, 4) for agent in ("oracle", "script:fix.sh")
    ]
    assert stored() == {result["trial_id"]: result for result in results}
    assert before.items() <= stored().items()
    assert [trace for lab in labs_made() for trace in traces(lab)] == []
    assert list((home / "labs").iterdir()) == []

    folders = set(OUT.iterdir())
    assert cli_json(*words) == results
    assert set(OUT.iterdir()) == folders
    Path("fix.sh").write_text(f"{FIX} # edited")
    old, new = cli_json(*words, "--attempts=1")
    assert old == results[0]
    assert new["trial_id"] not in {folder.name for folder in folders}
    assert "script:fix.sh ran in 2 setups" in cli("report", OUT).stderr


@pytest.mark.long
def test_our_errors_are_retried_a_bounded_number_of_times_and_again_on_resume(starter):
    (starter / "client.py").write_text(
        "import socket\n"
        "from pathlib import Path\n"
        "from infrabench.workload.client import Service\n"
        "class Client(Service):\n"
        "    def __init__(self, addresses, params):\n"
        "        super().__init__(addresses, params)\n"
        "        if jinx := next(Path(params['jinxes']).iterdir(), None):\n"
        "            jinx.unlink()\n"
        "            raise OSError('a passing trouble')\n"
        "    def probe(self, node):\n"
        "        socket.create_connection((self.addresses[node]['management'], 80), 3).close()\n"
    )
    jinxes = Path("jinxes").resolve()
    jinxes.mkdir()
    update(quick(starter), workload={"client": "client.py", "with": {"jinxes": str(jinxes)}})
    words = ["run", starter, "--agent=oracle", "--retries=1"]
    cli(*words, "--out=warm-up")
    for number in range(3):
        (jinxes / str(number)).touch()
    (result,) = cli_json(*words, expect=3)
    assert "a passing trouble" in result["error"]
    assert len(stored()) == 2
    assert "trying again" in cli(*words).stderr
    assert sorted(result["status"] for result in stored().values()) == ["error"] * 3 + ["graded"]
    assert all((OUT / name / "logs/supervisor.log").exists() for name in stored())
    (agent,) = cli_json("report", OUT)["agents"]
    assert (agent["graded"], agent["errors"], agent["retried"]) == (1, 0, 3)


def test_the_next_lab_is_prepared_on_idle_time_and_a_terminal_shows_it():
    cli("run", "hello-world", "--agent=oracle", "--out=warm-up")
    # The agent goes on only once the test has seen the next lab wait.
    Path("agent.py").write_text(
        "import os, time\n"
        "class Agent:\n"
        "    def run(self, session):\n"
        "        while not os.path.exists('go'): time.sleep(0.05)\n"
        f"        session.shell({FIX!r})\n"
    )
    words = ["run", "hello-world", "--agent=python:agent.py:Agent", "--attempts=2", "--jobs=1"]
    with pexpect.spawn(COMMAND[0], [*COMMAND[1:], *words], dimensions=(40, 120), timeout=600) as run:
        run.expect(r"seed 2 +\d+:\d\d +waiting")
        labs = {lab["seed"]: lab["id"] for lab in cli_json("lab", "list")}
        groups = {seed: cgroups.cpu_root() / f"ib-{lab}" for seed, lab in labs.items()}
        assert [(groups[seed] / "cpu.idle").read_text() for seed in (1, 2)] == ["0\n", "1\n"]
        assert (groups[2] / "supervisor/cgroup.procs").read_text()
        Path("go").touch()
        run.expect(r"1 of 2 done: 1 passed, 0 did not, 0 in error; about \d+:\d\d left")
        assert (groups[2] / "cpu.idle").read_text() == "0\n"
        run.expect(pexpect.EOF)
    assert run.exitstatus == 0
    first, second = sorted(logs(), key=lambda log: log[0]["time"])
    assert span(first, "agent")[0] <= span(second, "provision")[0] <= span(first, "agent")[1]
    assert span(first, "agent")[1] <= span(second, "baseline")[0]
    assert span(first, "durability")[1] <= span(second, "confirm")[0]
    assert [trace for lab in labs.values() for trace in traces(lab)] == []


def test_two_commands_never_run_one_trial_twice(starter):
    words = [*COMMAND, "run", quick(starter), "--agent=oracle", "--json"]
    runs = [subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(2)]
    assert len({run.communicate(timeout=900)[0] for run in runs}) == 1
    assert [run.returncode for run in runs] == [0, 0]
    assert len(stored()) == 1
