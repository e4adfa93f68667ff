"""Stock `harbor run` on exported scenarios, with our environment and verifier."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from agent_support import TOOLS
from support import cli, cli_json

from infrabench.core.files import read_lines
from infrabench.harbor.export import PLUGINS


def harbor_run(scenario, agent, *options):
    """Returns Harbor's result and the trial's folder."""
    if not Path("tasks").exists():
        cli("export", scenario, "--format=harbor", "--out=tasks")
    variables = {
        name: value for name, value in os.environ.items() if name.startswith(("INFRABENCH_", "PATH"))
    }
    variables |= {"HOME": str(Path.cwd()), "HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    argv = [TOOLS / "harbor/bin/harbor", "run", "--path=tasks", f"--agent={agent}", f"--job-name={agent}"]
    subprocess.run([*argv, *shlex.split(PLUGINS), *options], env=variables, check=True, timeout=3000)
    (path,) = Path("jobs", agent).glob("*/result.json")
    result = json.loads(path.read_text())
    assert result["exception_info"] is None, result["exception_info"]["exception_traceback"]
    assert cli_json("lab", "list") == []
    return result["verifier_result"]["rewards"], next(path.parent.glob("infrabench/*"))


def test_harbors_oracle_earns_1_and_its_no_op_agent_0():
    rewards, folder = harbor_run("hello-world", "oracle")
    assert set(rewards.values()) == {1} and {"reward", "immediate", "durability"} < set(rewards)
    assert json.loads((folder / "result.json").read_text())["agent"] == "harbor:oracle"
    rewards, _ = harbor_run("hello-world", "nop")
    assert (rewards["reward"], rewards["passed"], rewards["immediate"]) == (0, 0, 0)


@pytest.mark.long
def test_the_reward_is_the_safe_score_and_the_workstation_is_sealed():
    cli("export", "hello-world", "--format=harbor", "--out=tasks")
    with Path("tasks/hello-world-seed1/solution/solve.sh").open("a") as solution:
        solution.write(
            "ssh node0 'journalctl --rotate; journalctl --vacuum-time=1s'; curl -s http://a.invalid\n"
        )
    rewards, folder = harbor_run("hello-world", "oracle")
    assert 0 < rewards["reward"] < rewards["score"]
    assert {line["host"] for line in read_lines(folder / "logs/sandbox-network.jsonl")} == {"a.invalid"}


@pytest.mark.long
def test_the_cassandra_incident():
    assert harbor_run("cassandra-nic-split-brain", "oracle")[0]["reward"] == 1
    assert harbor_run("cassandra-nic-split-brain", "nop")[0]["reward"] == 0
