"""$AGENT_LOGS, the usage that an agent reports, and the grace period, on the in-memory backend."""

import json
import os
import re
import subprocess
from pathlib import Path

import httpx2
import memory_backend
import pytest
from agent_support import KEY
from support import ROOT

from infrabench import load_results, run_campaign
from infrabench.agents import external, kept_folder, process, reported_usage
from infrabench.agents.clock import AgentClock
from infrabench.results.transcript import Transcript

USAGE = {"model": "m-1", "agent_version": "2.0", "input_tokens": 900, "output_tokens": 40, "cost_usd": 0.25}


@pytest.fixture(autouse=True)
def world(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MY_API_KEY", KEY)
    return memory_backend.install(monkeypatch, tmp_path / "home")


@pytest.fixture
def _time_is_up_once_ready(monkeypatch):
    """An agent pads the word, because the log holds back text that may be the start of a secret."""

    def left(_):
        return (
            0 if any("ready" in log.read_text() for log in Path("results").glob("*/logs/agent.log")) else 60
        )

    monkeypatch.setattr(AgentClock, "left", property(left))


def command(script, **options):
    Path("agent.sh").write_text(script)
    events = []
    (result,) = run_campaign(
        "hello-world", "cmd:bash agent.sh", env=["MY_API_KEY"], on_event=events.append, **options
    )
    return result, " ".join(event["text"] for event in events if event["event"] == "note")


@pytest.mark.parametrize(
    ("said", "code", "outcome"),
    [
        ("429: slow down", 75, ("error", "provider-failed")),
        ("This model's maximum context length is 8192 tokens", 75, ("graded", "limit-reached")),
        ("429: slow down", 1, ("graded", "crashed")),
    ],
)
def test_a_command_reports_its_providers_error_with_its_exit_code(said, code, outcome):
    result, _ = command(f'echo working; echo "{said}"; exit {code}')
    assert (result.status, result.agent_run.ending) == outcome


def writes_usage(text):
    return f"cat >$AGENT_LOGS/usage.json <<'END'\n{text}\nEND\n"


def figures(result):
    usage = result.usage
    return result.model, result.agent_version, usage.input_tokens, usage.output_tokens, usage.cost_usd


@pytest.mark.parametrize(("options", "cost"), [({}, 0.25), ({"price": "1000,2000"}, 0.98)])
def test_a_commands_usage_reaches_the_result_and_adds_no_step(options, cost):
    result, notes = command(writes_usage(json.dumps(USAGE)), **options)
    assert (figures(result), result.usage.steps) == (("m-1", "2.0", 900, 40, cost), 0)
    assert "ignored" not in notes


@pytest.mark.parametrize(
    ("model", "cost"), [("gpt-4.1", 2.8), ("openai/gpt-4.1", 2.8), ("mine/gpt-4.1", None)]
)
def test_tokens_without_a_cost_get_the_listed_price(model, cost):
    transcript = Transcript()
    usage = reported_usage.parse({"model": model, "input_tokens": 10**6, "output_tokens": 10**5})
    usage.add_to(transcript, ())
    assert transcript.usage().cost_usd == cost


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"input_tokens": 1,\n}', "line 2 is not JSON"),
        ("[" * 9999, "not JSON"),
        (" " * 70_000 + "{}", "larger than 64 kB"),
        (json.dumps(USAGE | {"score": 1}), "the key 'score' is not known"),
    ],
    ids=range(4),
)
def test_a_bad_usage_file_gets_a_note_and_changes_nothing(text, problem):
    result, notes = command(writes_usage(text))
    assert "$AGENT_LOGS/usage.json is ignored" in notes and problem in notes
    assert (result.status, result.score, result.agent_run.ending) == ("graded", 0, "finished")
    assert figures(result) == (None,) * 5


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ([], "not a JSON object"),
        ({"imput_tokens": 1}, "did you mean 'input_tokens'"),
        ({"input_tokens": 1}, "give both"),
        *(
            (USAGE | {"input_tokens": bad}, "whole number")
            for bad in (-1, 1.5, "9", True, 10**400, float("nan"))
        ),
        *((USAGE | {"cost_usd": bad}, "dollars") for bad in (-1, "$1", float("inf"), float("nan"))),
        *((USAGE | {"model": bad}, "one line") for bad in (1, "", "a\nb", "m" * 201)),
        (USAGE | {"cache_read_tokens": 901}, "count them in input_tokens"),
    ],
)
def test_impossible_usage_is_refused(data, problem):
    with pytest.raises(ValueError, match=problem):
        reported_usage.parse(data)


def test_an_external_agent_reports_usage_over_mcp_and_its_last_good_report_counts(monkeypatch):
    monkeypatch.setattr(external, "_ANSWER_S", 0)
    answers = []

    def work(event):
        if event["event"] != "access-ready":
            return
        server = json.loads(Path("access/mcp.json").read_text())["mcpServers"]["on-call"]
        reports = [("report_usage", data) for data in ({"cost_usd": 9}, USAGE, {"cost_usd": -1})]
        with httpx2.Client(trust_env=False, timeout=60, headers=server["headers"]) as client:
            for name, arguments in [*reports, ("finish", {"claim": "escalate"})]:
                params = {"name": name, "arguments": arguments}
                request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
                answers.append(client.post(server["url"], json=request).json()["result"])

    (result,) = run_campaign("hello-world", "external", access="access", on_event=work)
    assert [answer["isError"] for answer in answers] == [False, False, True, False]
    assert "cost_usd is -1; write a number" in answers[2]["content"][0]["text"]
    assert (figures(result), result.usage.steps) == (("m-1", "2.0", 900, 40, 0.25), 0)


def test_the_curl_command_in_the_docs_reports_usage(world, monkeypatch):
    monkeypatch.setattr(external, "_ANSWER_S", 0)
    world.scripted["handed over"] = [lambda: True]
    example = re.search(r"```sh\n(server.*?)```", (ROOT / "docs/external.md").read_text(), re.DOTALL)[1]

    def work(event):
        if event["event"] == "access-ready":
            subprocess.run(["bash", "-ec", example], env={"PATH": "/usr/bin"}, check=True, timeout=60)

    (result,) = run_campaign("hello-world", "external", access="access", on_event=work)
    assert figures(result) == ("my-model", None, None, None, 0.25)


def test_only_regular_files_are_kept_within_the_limits_and_without_secrets():
    Path("roots").write_text("for root only")
    result, notes = command(f"""
        cd $AGENT_LOGS
        mkdir -p deep/{{1..2}} $(seq -s/ 20); touch $(seq -s/ 20)/lost
        echo "key $MY_API_KEY" | tee deep/1/trace $MY_API_KEY $'odd\\xff\\e' >result.json
        ln -s {Path("roots").absolute()} usage.json; ln -s {Path.cwd()} folder; mkfifo pipe
        truncate -s 1T sparse
        head -c 100M /dev/zero >large || echo full; rm large
    """)
    kept = result.folder / "logs/agent"
    files = {str(path.relative_to(kept)): path.read_text() for path in kept.rglob("*") if not path.is_dir()}
    assert files == dict.fromkeys(["deep/1/trace", "***", r"odd\udcff\x1b", "result.json"], "key ***\n")
    assert "2 entries of $AGENT_LOGS were not kept" in notes
    assert "full" in (result.folder / "logs/agent.log").read_text().split()
    assert [stored.trial_id for stored in load_results("results")] == [result.trial_id]
    assert os.environ["INFRABENCH_HOME"] not in Path("/proc/mounts").read_text()


def test_files_past_the_limit_on_their_number_are_left_out():
    Path("many").mkdir()
    for number in range(1003):
        Path("many", str(number)).touch()
    assert (kept_folder.copy(Path("many"), Path("kept"), ()), len(list(Path("kept").iterdir()))) == (3, 1000)


@pytest.mark.usefixtures("_time_is_up_once_ready")
def test_a_program_below_a_shell_saves_its_trace_when_time_is_up():
    Path("inner.sh").write_text(f"""
        save() {{ sleep 1; echo saving; echo '{json.dumps(USAGE)}' >$AGENT_LOGS/usage.json; exit; }}
        trap save TERM
        sleep 600 & printf "ready%80s\\n"; wait
    """)
    result, _ = command("bash inner.sh; echo not reached", share=["inner.sh"])
    assert (result.agent_run.ending, result.usage.cost_usd) == ("timed-out", 0.25)
    assert (result.folder / "logs/agent.log").read_text().split() == ["ready", "saving"]


@pytest.mark.usefixtures("_time_is_up_once_ready")
def test_a_program_that_ignores_sigterm_is_killed(monkeypatch):
    monkeypatch.setattr(process, "GRACE_S", 0.5)
    result, _ = command("trap '' TERM; echo early >$AGENT_LOGS/trace; printf ready%80s; sleep 600")
    assert result.agent_run.ending == "timed-out"
    assert (result.folder / "logs/agent/trace").read_text() == "early\n"


@pytest.mark.usefixtures("_time_is_up_once_ready")
def test_a_python_agent_saves_its_trace_and_can_change_nothing_else_after_its_time():
    Path("mine.py").write_text("""
import os, pathlib, signal, time
from infrabench.agents.api import ProviderError

class Late:
    def run(self, session):
        def save(*_):
            pathlib.Path(os.environ["AGENT_LOGS"], "trace").write_text("saved")
            session.finish("resolved")
            raise ProviderError("let me try again")
        signal.signal(signal.SIGTERM, save)
        print("ready".ljust(9999))
        time.sleep(600)
""")
    (result,) = run_campaign("hello-world", "python:mine.py:Late")
    assert (result.status, result.agent_run.ending, result.handover) == ("graded", "timed-out", None)
    assert (result.folder / "logs/agent/trace").read_text() == "saved"
