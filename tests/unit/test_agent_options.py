import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli

from infrabench.agents.command import Command
from infrabench.agents.settings import Budget, Settings
from infrabench.core import paths
from infrabench.core.credentials import StreamMasker, secrets_in
from infrabench.core.excerpt import Excerpt
from infrabench.results.model import Usage

SECRET = "simulated-secret-0123"


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["--agent=claude"], "did you mean 'claude-code'?"),
        (["--agent=openai:m"], "--preserve-env=OPENAI_API_KEY"),
        (["--agent=anthropic:m", "--base-url=http://127.0.0.1:9", "--max-cost=1"], "add --price"),
        (["--agent=openai:m", "--base-url=127.0.0.1:8000"], "write it like http://"),
        (["--agent=openai:m", f"--base-url=http://me:{SECRET}@127.0.0.1"], "no login"),
        (["--agent=noop", "--price=cheap"], "IN,OUT"),
        (["--agent=noop", "--env=ABSENT"], "--preserve-env=ABSENT"),
        (["--agent=noop", f"--env=MY_KEY={SECRET}"], "write --env MY_KEY"),
        (["--agent=codex"], "npm install -g @openai/codex"),
        ([f"--agent=cmd:env MY_KEY={SECRET} true"], "pass it with --env"),
        ([f"--agent=cmd:true --api-key {SECRET}"], "pass it with --env"),
        (["--agent=cmd:"], "no command"),
        (["--agent=cmd:echo 'open"], "quote the command"),
        (["--agent=cmd:absent-program"], "no program 'absent-program'"),
        (["--agent=cmd:true", "--share=absent"], "no such file or folder"),
        (["--agent=cmd:true", f"--share={paths.SCENARIOS}/hello-world"], "hidden from agents"),
        (["--agent=python:absent:Agent"], "No module named 'absent'"),
        (["--agent=python:broken.py:Agent"], "broken.py:2: ZeroDivisionError"),
        (["--agent=python:json:JSONDecoder"], "run(self, session)"),
    ],
)
def test_a_bad_agent_starts_nothing(words, remedy, home):
    Path("broken.py").write_text("\n1 / 0\n")
    variables = {
        "PATH": "/usr/sbin:/usr/bin",
        "HOME": str(Path.cwd()),
        "INFRABENCH_HOME": os.environ["INFRABENCH_HOME"],
    }
    said = cli("run", "hello-world", "--backend=container", *words, expect=2, env=variables).stderr
    assert remedy in said and SECRET not in said
    assert not (home / "labs").exists()


@pytest.mark.parametrize(
    ("line", "shared"),
    [
        ("./agent.sh", "agent.sh"),
        ("/bin/bash agent.sh", "agent.sh"),
        ("MODE=x timeout 60 python3 -W ignore agent.py notes.txt", "agent.py"),
        ("cat $BRIEF notes.txt | python3 -m agent; cat notes.txt", "agent.py"),
        ("python3 ~/agent.py", "agent.py"),
    ],
)
def test_a_commands_own_script_is_shared_and_no_other_file(line, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("agent.sh", "agent.py", "notes.txt"):
        Path(name).write_text("#!/bin/sh\n")
        Path(name).chmod(0o755)
    sandbox = Command(line, Settings(out=Path()))._sandbox
    assert [path.name for path in sandbox.shared if path.parent == tmp_path] == [shared]


def test_secrets_are_told_from_settings():
    variables = {
        "A_API_KEY": SECRET,
        "MAX_TOKENS": "1" * 20,
        "KEY_FILE": "/a/long/path/to/it",
        "B_KEY": "none",
    }
    variables |= {"GIT_AUTHOR_NAME": "a name that is long", "https_proxy": "http://me:password-of-mine@proxy"}
    assert secrets_in(variables) == (SECRET, "password-of-mine")


@given(st.integers(1, 60))
def test_a_secret_is_caught_wherever_a_stream_is_cut(size):
    data = f"before {SECRET} between {SECRET}".encode()
    blocks = [data[at : at + size] for at in range(0, len(data), size)]
    masking, watching = StreamMasker([SECRET]), StreamMasker([SECRET])
    assert b"".join(map(masking.masked, [*blocks, b""])) == b"before *** between ***"
    passed = b"".join(blocks[: next(n for n, block in enumerate(blocks) if watching.sees(block))])
    assert SECRET.encode() not in passed


@given(st.lists(st.text("abc", max_size=30)))
def test_an_excerpt_keeps_both_ends_and_counts_the_rest(blocks):
    excerpt, whole = Excerpt(20), "".join(blocks)
    for block in blocks:
        excerpt.add(block.encode())
    cut = f"{whole[:10]}\n[{len(whole) - 20} bytes left out]\n{whole[-10:]}"
    assert excerpt.text() == (whole if len(whole) <= 20 else cut)


def test_a_budget_names_the_limit_that_was_passed():
    budget = Budget(steps=3, tokens=100)
    assert budget.spent(Usage(3, 60, 40)) == ""
    assert budget.spent(Usage(3, 60, 40), more_steps=1) == "the limit of 3 steps"
    assert budget.spent(Usage(1, 60, 41)) == "the limit of 100 tokens"


def test_replay_keeps_an_agents_text_from_steering_the_terminal(tmp_path):
    call = {"tool_call_id": "1", "function_name": "shell", "arguments": {"command": "[bold]ls\x1b[2J"}}
    steps = [{"step_id": 1, "source": "agent", "message": "\x1b]0;hi\x07", "tool_calls": [call]}]
    text = json.dumps({"agent": {"name": "a"}, "steps": steps}, indent=1)
    (tmp_path / "trajectory.json").write_text("\ufeff" + text, newline="\r\n")
    shown = cli("replay", tmp_path).stdout
    assert "\x1b" not in shown and r"[bold]ls\x1b[2J" in shown


@pytest.mark.parametrize(
    ("text", "problem"),
    [("{\n,", ":2: not JSON"), ("[]", "not a trajectory"), ("[" * 10**5, "not a")],
    ids=["syntax", "shape", "depth"],
)
def test_replay_names_a_damaged_file(tmp_path, text, problem):
    (tmp_path / "trajectory.json").write_text(text)
    assert problem in cli("replay", tmp_path, expect=2).stderr


def test_an_agents_relative_paths_start_from_its_folder_and_not_from_ours(tmp_path):
    for name in ("agent.sh", "agent.py", "notes.txt"):
        (tmp_path / name).write_text("#!/bin/sh\n")
        (tmp_path / name).chmod(0o755)
    settings = Settings(shared=(Path("notes.txt"),), cwd=tmp_path)
    shared = Command("./agent.sh; python3 agent.py", settings)._sandbox.shared
    assert {path.name for path in shared if path.parent == tmp_path} == {"agent.sh", "agent.py", "notes.txt"}
