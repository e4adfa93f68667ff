"""Campaigns at full size."""

import signal
import subprocess
from pathlib import Path

import pytest
from agent_support import FIX
from campaign_support import await_results, labs_made, logs, span, stored
from lab_support import traces
from support import COMMAND, cli_json

pytestmark = pytest.mark.long


def test_thirty_trials_survive_three_kills(home):
    agents = ["oracle", "control:residue-left", "control:started-by-hand"]
    words = ["run", "hello-world", *(f"--agent={agent}" for agent in agents), "--attempts=10"]
    before = {}
    for count in (3, 11, 22):
        with subprocess.Popen(
            [*COMMAND, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            await_results(count, run)
            run.send_signal(signal.SIGKILL)
        assert before.items() <= stored().items()
        assert cli_json("lab", "list")
        before = stored()
    results = cli_json(*words, expect=1)
    assert before.items() <= stored().items()
    assert stored() == {result["trial_id"]: result for result in results}
    assert [(r["seed"], r["agent"], r["safe_score"]) for r in results] == [
        (seed, *pair) for seed in range(1, 11) for pair in zip(agents, (1, 0.6, 0.36), strict=True)
    ]
    assert [trace for lab in labs_made() for trace in traces(lab)] == []
    assert list((home / "labs").iterdir()) == []


def test_ten_labs_run_at_once(home):
    Path("agent.py").write_text(
        "import os, time\n"
        "class Agent:\n"
        "    def run(self, session):\n"
        "        os.mkdir(f'met/{os.getpid()}')\n"
        "        while len(os.listdir('met')) < 10: time.sleep(0.2)\n"
        f"        session.shell({FIX!r})\n"
    )
    Path("met").mkdir()
    results = cli_json("run", "hello-world", "--agent=python:agent.py:Agent", "--attempts=10", "--jobs=10")
    assert [result["safe_score"] for result in results] == [1] * 10
    windows = [span(log, "agent") for log in logs()]
    assert max(start for start, _ in windows) < min(end for _, end in windows)
    assert [trace for lab in labs_made() for trace in traces(lab)] == []
