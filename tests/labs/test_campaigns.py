"""Many trials on one machine."""

import json
import signal
import subprocess
from pathlib import Path

import pexpect
import pytest
from agent_support import FIX
from campaign_support import await_results, labs_made, logs, quick, span, stored
from lab_support import traces
from support import COMMAND, cli, cli_json

from infrabench.core.wait import wait_until
from infrabench.lab import cgroups


def test_a_killed_campaign_resumes_with_nothing_lost_doubled_or_leaked(starter, home):
    Path("fix.sh").write_text(FIX)
    words = ["run", quick(starter), "--agent=oracle", "--agent=script:fix.sh", "--attempts=2"]
    with subprocess.Popen([*COMMAND, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        await_results(1, run)
        wait_until(lambda: len(labs_made()) > len(stored()), 600, "no second lab", every=0.05)
        run.send_signal(signal.SIGKILL)
    before = stored()
    assert len(before) < 4
    assert cli_json("lab", "list")
    results = cli_json(*words)
    assert [(r["seed"], r["agent"]) for r in results] == [
        (seed, agent) for seed in (1, 2) for agent in ("oracle", "script:fix.sh")
    ]
    assert stored() == {result["trial_id"]: result for result in results}
    assert before.items() <= stored().items()
    assert [trace for lab in labs_made() for trace in traces(lab)] == []
    assert list((home / "labs").iterdir()) == []
    (measured,) = (home / "cpu-use").glob("*.json")
    assert all(use["before_gates"] > 0 < use["gates"] for use in json.loads(measured.read_text()))


@pytest.mark.long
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
