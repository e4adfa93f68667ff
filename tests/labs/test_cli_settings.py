"""The real coding CLIs, sealed in with a simulated model, on the in-memory backend: options and endings."""

import json
import os
import re
from pathlib import Path

import memory_backend
import pytest
from agent_support import KEY, TOOLS, without_network
from scripted_api import Turn, scripted_api
from support import in_ci

from infrabench import InputError, run_campaign
from infrabench.agents.clock import AgentClock

# The agent, the variable for its key, and what its base URL ends with.
CLIS = {
    "claude-code": ("claude-code:claude-sonnet-4-5", "ANTHROPIC_API_KEY", ""),
    "codex": ("codex:gpt-5.6", "OPENAI_API_KEY", "/v1"),
    "gemini-cli": ("gemini-cli:gemini-2.5-flash", "GEMINI_API_KEY", ""),
    "opencode": ("opencode:anthropic/claude-sonnet-4-5", "ANTHROPIC_API_KEY", "/v1"),
}
# Options, and what they become in a request.
OPTIONS = {
    "claude-code": ({"max_output_tokens": 7777, "effort": "low"}, '"max_tokens": 7777'),
    "codex": ({"effort": "low"}, '"effort": "low"'),
    "gemini-cli": ({"temperature": 0.25}, '"temperature": 0.25'),
    "opencode": ({"effort": "high"}, '"budget_tokens": 16000'),
}
TOO_LONG = {
    "ANTHROPIC_API_KEY": "prompt is too long: 210000 tokens > 200000 maximum",
    "OPENAI_API_KEY": "Your input exceeds the context window of this model.",
    "GEMINI_API_KEY": "The input token count (9) exceeds the maximum number of tokens allowed (8).",
}
FULL = ("graded", "limit-reached", "the model's context window")


@pytest.fixture(autouse=True)
def world(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{TOOLS / 'bin'}:{os.environ['PATH']}")
    for variable in TOO_LONG:
        monkeypatch.setenv(variable, KEY)
    world = memory_backend.install(monkeypatch, tmp_path / "home")
    world.scripted["limit"] = [lambda: 600] * 10
    return world


def trial_of(name, *turns, agent=None, **options):
    usual, variable, ending = CLIS[name]

    def run():
        with scripted_api(*turns) as api:
            given = {"env": variable, "base_url": api.url + ending, "max_steps": 20, **options}
            return run_campaign("hello-world", agent or usual, **given)[0], api.requests

    return without_network(run)


def ending(result):
    return result.status, result.agent_run.ending, result.agent_run.detail


@pytest.mark.parametrize("name", CLIS)
def test_a_cli_gets_its_prompt_and_options_and_its_full_context_window_is_a_limit(name):
    Path("prompt.md").write_text('- Be "gentle" 🙂, and never run $(reboot).\nAsk the team first.')
    options, sent = OPTIONS[name]
    turns = Turn(shell="true"), Turn(TOO_LONG[CLIS[name][1]], status=400)
    result, requests = trial_of(name, *turns, system_prompt="prompt.md", model_option=options)
    assert ending(result) == FULL
    assert json.dumps(Path("prompt.md").read_text())[1:-1] in json.dumps(requests[0])
    assert sent in json.dumps(requests[0])
    assert re.fullmatch(r"\d+\.\d+\.\d+", result.agent_version) and result.model in CLIS[name][0]


@pytest.mark.long
def test_gemini_cli_may_see_by_itself_that_its_context_window_is_full():
    result, _ = trial_of("gemini-cli", Turn(shell="seq 3000", tokens_in=1_100_000))
    assert ending(result) == FULL


@pytest.mark.parametrize("name", in_ci(CLIS))
@pytest.mark.parametrize(("stop", "expected"), [("refusal", "refused"), ("length", "cut-off")])
def test_a_clis_refusal_or_cut_off_reply_is_graded(name, stop, expected):
    result, _ = trial_of(name, Turn(shell="true"), Turn("" if name == "gemini-cli" else "I will", stop=stop))
    assert ending(result)[:2] == ("graded", expected)


@pytest.mark.long
def test_claude_codes_wait_stops_the_clock(monkeypatch):
    pauses, paused = [], AgentClock.paused
    monkeypatch.setattr(AgentClock, "paused", lambda clock: pauses.append(clock) or paused(clock))
    result, _ = trial_of("claude-code", Turn("slow down", status=429), Turn("Done."))
    assert (result.agent_run.ending, len(pauses)) == ("finished", 1)


@pytest.mark.parametrize(
    ("name", "options", "problem"),
    [
        ("codex", {"agent": "codex", "max_cost": 1}, "a model that is not named is not known"),
        ("opencode", {"agent": "opencode:anthropic/mine", "max_cost": 1}, "add --price"),
        ("codex", {"model_option": "temperature=1"}, "no setting for temperature; it takes effort"),
    ],
)
def test_what_a_cli_cannot_do_is_refused(name, options, problem, world):
    with pytest.raises(InputError, match=problem):
        trial_of(name, Turn("Done."), **options)
    assert "create" not in world.steps
