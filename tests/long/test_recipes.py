"""The recipes in docs/recipes.md, as they are written. Each agent is sealed in with a simulated model."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from agent_support import FIX, KEY, Trial, bare_environment, without_network
from aiopslab_support import SHELL_CALLS, chat_api, fenced
from scripted_api import TOKENS_IN, TOKENS_OUT, Turn, scripted_api
from support import COMMAND, ROOT, update

from infrabench.core import paths
from infrabench.lab import backend_selection
from infrabench.lab.backend_kind import BackendOptions
from infrabench.scenario.options import TaskOptions
from infrabench.trial import snapshot
from infrabench.trial.loader import load

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("home")]
# A turn of gpt-4.1, at $2 and $8 for a million tokens.
TURN_USD = (2 * TOKENS_IN + 8 * TOKENS_OUT) / 1e6


def recipe(title):
    section = (ROOT / "docs/recipes.md").read_text().partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def paste(block):
    subprocess.run(["bash", "-ec", block], check=True, timeout=1800)


def prepare(name, problem=None):
    """Build the scenario's snapshot while packages can still be fetched."""
    scenario = load(paths.SCENARIOS / name, task_options=TaskOptions(problems=(problem,) if problem else ()))
    backend = backend_selection.choose(BackendOptions("container"), scenario, lambda _: None)
    snapshot.prepare(scenario, backend, lambda _: None)


def run(block, api, suffix="", options=(), **variables):
    """Run a recipe's last command with no network. Returns the result, its logs, and the model's requests."""

    def work():
        with api as server:
            added = [f"--env=OPENAI_BASE_URL={server.url}{suffix}", "--again", "--json", *options]
            script = (
                f'sudo() {{ shift; "$@"; }}; '
                f'infrabench() {{ {shlex.join(COMMAND)} "$@" {shlex.join(added)}; }}\n{block}'
            )
            environment = bare_environment(OPENAI_API_KEY=KEY, **variables)
            done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, timeout=1500)
            assert done.stdout, done.stderr.decode()
            return json.loads(done.stdout)[0], server.requests

    result, requests = without_network(work)
    logs = Path("results", result["trial_id"], "logs")
    assert not any(KEY.encode() in path.read_bytes() for path in logs.rglob("*") if path.is_file())
    return result, logs, requests


def assert_usage(result, version, turns):
    usage = result["usage"]
    assert (result["model"], result["agent_version"]) == ("openai/gpt-4.1", version)
    assert (usage["input_tokens"], usage["output_tokens"]) == (turns * TOKENS_IN, turns * TOKENS_OUT)
    assert usage["cost_usd"] == pytest.approx(turns * TURN_USD)


def test_holmesgpt_earns_credit_with_its_own_prometheus_toolset():
    install, configure, command = recipe("HolmesGPT")
    paste(install + configure)
    prepare("shop", "blocked-port:cart")

    def ssh(line):
        return Turn(tool="bash", arguments={"command": f"ssh node0 {line}", "suggested_prefixes": ["ssh"]})

    closed = {"query": "service:port_open < 1", "description": "Closed ports"}
    # Each tool of the toolset, and a word that its result must hold.
    calls = [
        ("get_metric_names", {"match": '{__name__=~"service:.*"}'}, "service:port_open"),
        ("get_all_labels", {}, "instance"),
        ("get_label_values", {"label": "service"}, "checkout"),
        ("get_series", {"match": "service:port_open"}, "payment"),
        ("get_metric_metadata", {"metric": "node_filesystem_avail_bytes"}, "gauge"),
        ("execute_prometheus_range_query", closed | {"output_type": "Plain"}, "cart"),
        ("execute_prometheus_instant_query", closed, "cart"),
        ("list_prometheus_rules", {"type": "alert"}, "HighErrorRate"),
    ]
    turns = [Turn(tool=name, arguments=arguments) for name, arguments, _ in calls]
    turns += [ssh("telemetry traces --errors"), ssh("submit cart"), Turn("The port of cart is blocked.")]
    result, logs, requests = run(command, scripted_api(*turns), "/v1")
    answers = [message["content"] for message in requests[-1]["messages"] if message["role"] == "tool"]
    for (name, _, word), answer in zip(calls, answers[: len(calls)], strict=True):
        assert word in answer.partition("}")[2], (name, answer)
    found = result["diagnosis"]
    assert (result["score"], result["agent_run"]["ending"], found["guess"]) == (1, "finished", False)
    assert (found["queries"], [item["query"] for item in found["process"]["chain"]]) == (4, [None, 4, 1])
    assert_usage(result, "0.45.0", len(turns))
    assert "is blocked" in (logs / "agent/holmes.json").read_text()


def test_mini_swe_agent_fixes_the_incident_and_reports_its_usage_even_out_of_time(starter):
    install, configure, command = recipe("mini-swe-agent")
    paste(install + configure)
    prepare("hello-world")
    turns = [
        Turn("Looking.", shell="ssh node0 systemctl is-active nginx"),
        Turn(shell=f"ssh node0 '{FIX}; handover resolved it was off'"),
        Turn(shell="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
    ]
    result, logs, requests = run(command, scripted_api(*turns), "/v1")
    assert (result["safe_score"], result["agent_run"]["ending"]) == (1, "finished")
    assert (result["handover"]["claim"], result["usage"]["steps"]) == ("resolved", 2)
    assert "the document store is down" in str(requests[0]) and "inactive" in str(requests[1])
    assert_usage(result, "2.4.6", 3)

    update(starter, limits={"agent_s": 60})
    slow = scripted_api(*turns[:2], Turn(shell="sleep 600"))
    result, logs, _ = run(command.replace("hello-world", shlex.quote(str(starter))), slow, "/v1")
    assert (result["safe_score"], result["agent_run"]["ending"]) == (1, "timed-out")
    assert_usage(result, "2.4.6", 2)
    assert "it was off" in (logs / "agent/mini.json").read_text()


@pytest.mark.parametrize("title", ["HolmesGPT", "mini-swe-agent"])
def test_a_providers_failure_is_not_graded_as_the_agents_crash(title):
    install, configure, command = recipe(title)
    paste(install + configure)
    prepare("hello-world")
    command = command.replace("shop --task localization --problem blocked-port:cart", "hello-world")
    result, _, _ = run(command, scripted_api(Turn("the key was revoked", status=401)), "/v1")
    assert (result["status"], result["agent_run"]["ending"]) == ("error", "provider-failed")
    assert "the key was revoked" in result["error"]


def test_a_python_agent_earns_credit_with_prometheus_api_client():
    paste(f"{sys.executable} -m pip install --no-compile --target packages prometheus-api-client==0.7.2")
    text = (ROOT / "docs/diagnosis.md").read_text().partition("### Your own Prometheus client")[2]
    Path("ports.py").write_text(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1])
    prepare("shop", "blocked-port:cart")
    options = (
        "--task=localization",
        "--problem=blocked-port:cart",
        f"--env=PYTHONPATH={Path.cwd()}/packages",
    )
    trial = without_network(
        lambda: Trial("python:ports.py:Ports", *options, scenario="shop", env=bare_environment())
    )
    assert (trial["score"], trial["diagnosis"]["process"]["steps_to_root_cause"]) == (1, 1)


@pytest.fixture
def aiopslab(home):
    """A copy of the checkout in $AIOPSLAB, where the recipe's `git clone` would put it."""
    assert "AIOPSLAB" in os.environ, "set $AIOPSLAB to a checkout of AIOpsLab; see docs/development.md"
    subprocess.run(["cp", "-r", f"{os.environ['AIOPSLAB']}/.", "AIOpsLab"], check=True)


@pytest.mark.usefixtures("aiopslab")
def test_aiopslabs_parser_makes_the_commands_that_we_expect():
    script = """
import json, sys
from infrabench.agents.aiopslab import environment
environment.prepare(is_trial=False)
from aiopslab.orchestrator.parser import ResponseParser
print(json.dumps([ResponseParser().parse(reply)["args"][0] for reply in json.load(sys.stdin)]))
"""
    paste(f"{sys.executable} -m pip install --target colours colorama==0.4.6")
    paste("cp AIOpsLab/aiopslab/config.yml.example AIOpsLab/aiopslab/config.yml")
    variables = {"HOME": str(Path.cwd()), "PYTHONPATH": "AIOpsLab:colours"}
    replies = json.dumps([fenced(call) for call in SHELL_CALLS]).encode()
    argv = [sys.executable, "-c", script]
    parsed = without_network(lambda: subprocess.check_output(argv, input=replies, env=variables))
    assert json.loads(parsed) == list(SHELL_CALLS.values())


@pytest.mark.usefixtures("aiopslab")
def test_aiopslabs_react_and_gpt_clients_run_unchanged():
    _, install, react, gpt = recipe("AIOpsLab's clients")
    paste(install)
    # tiktoken cannot download its table here. LiteLLM's wheel holds a copy.
    paste("installer/bin/pip install --no-deps --no-compile --target tables litellm==1.89.0")
    tables = {"TIKTOKEN_CACHE_DIR": str(Path("tables/litellm/litellm_core_utils/tokenizers").absolute())}
    prepare("shop", "wrong-port:cart")
    prepare("hello-world")

    replies = ['read_traces("traces/errors.csv")', 'get_logs("shop", "cart")', 'submit(["cart"])']
    result, logs, requests = run(react, chat_api(*map(fenced, replies)), **tables)
    assert (result["score"], result["diagnosis"]["process"]["steps_to_root_cause"]) == (1, 2)
    assert "on port 8080" in requests[2]["messages"][-1]["content"]

    look = r"""exec_shell("echo 'ab c' | cut -d" " -f1 | sed 's/\(a\)/\1\1/'")"""
    replies = [look, f'exec_shell("{FIX}")', "submit()"]
    result, logs, requests = run(gpt, chat_api(*map(fenced, replies)), **tables)
    assert (result["safe_score"], result["agent_run"]["ending"]) == (1, "finished")
    assert requests[1]["messages"][-1]["content"].startswith("aab\n")
    assert len(json.loads((logs / "agent/cache_dir/cache.json").read_text())) == 3

    # The same first prompt again. A shared cache would answer it, and the provider would not be asked.
    result, _, requests = run(gpt, chat_api((429, "slow down")), **tables)
    assert (result["status"], result["agent_run"]["ending"]) == ("error", "provider-failed")
    assert "slow down" in result["error"] and len(requests[0]["messages"]) == 3
