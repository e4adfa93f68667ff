"""The Python API and the pytest fixture, on real labs."""

import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from lab_support import traces
from support import ROOT, cli

import infrabench
from infrabench.core.files import read_lines

FIX = "systemctl unmask nginx; systemctl enable --now nginx"


def first_example(page):
    return re.search(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)[1]


def test_the_example_of_the_docs():
    Path("example.py").write_text(first_example("python.md"))
    printed = subprocess.check_output([sys.executable, "example.py"], text=True)
    (result,) = infrabench.load_results("results")
    assert printed.splitlines()[-1] == f"1.0 1.0 True {result.folder}"
    assert (result.agent, result.seed, result.usage.steps) == ("my-agent", 3, 1)
    assert FIX in cli("replay", result.folder).stdout


def test_the_pytest_example_of_the_docs():
    Path("test_agent.py").write_text(first_example("ci.md"))
    argv = [sys.executable, "-m", "pytest", "test_agent.py", "--infrabench-out=kept", "-k", "1"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout
    assert [result.passed for result in infrabench.load_results("kept")] == [True]


def test_four_threads_run_four_trials_and_cancelling_one_spares_the_rest():
    trials = [infrabench.Trial("hello-world", seed=seed, agent=f"agent{seed}") for seed in range(1, 5)]
    all_are_up = threading.Barrier(5, timeout=600)

    def work(trial):
        with trial:
            all_are_up.wait()
            seed = trial.scenario.seed
            trial.session.shell("sleep 600" if seed == 2 else f"echo mine-{seed}; {FIX}", timeout=600)
            return trial.grade()

    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(work, trial) for trial in trials]
        all_are_up.wait()
        trials[1].cancel()
    with pytest.raises(infrabench.CancelledError):
        futures.pop(1).result()
    for result in (future.result() for future in futures):
        assert (result.passed, result.safe_score) == (True, 1), result.grade
        recorded = (result.folder / "logs/commands.jsonl").read_text()
        assert set(re.findall(r"mine-(\d)", recorded)) == {str(result.seed)}
    for trial in trials:
        (lab,) = (event["lab"] for event in read_lines(trial.folder / "events.jsonl") if "lab" in event)
        assert traces(lab) == []
