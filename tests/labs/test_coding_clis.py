"""The real coding CLIs, each sealed in with a simulated model."""

import re

import pytest
from agent_support import FIX, KEY, Trial, bare_environment, sealed
from scripted_api import TOKENS_IN, TOKENS_OUT, Turn, scripted_api
from support import in_ci

from infrabench.results.transcript import Tokens, listed_cost

# The agent, the variable for its key, and what its base URL ends with.
CLIS = {
    "claude-code": ("claude-code:claude-sonnet-4-5", "ANTHROPIC_API_KEY", ""),
    "codex": ("codex:simulated", "OPENAI_API_KEY", "/v1"),
    "gemini-cli": ("gemini-cli:gemini-2.5-flash", "GEMINI_API_KEY", ""),
    "opencode": ("opencode:anthropic/claude-sonnet-4-5", "ANTHROPIC_API_KEY", "/v1"),
}


def trial_of(name, turns, *options, expect=0):
    agent, variable, ending = CLIS[name]

    def run():
        with scripted_api(*turns) as api:
            given = (f"--env={variable}", f"--base-url={api.url}{ending}", *options)
            return Trial(agent, *given, expect=expect, env=bare_environment(**{variable: KEY})), api.requests

    return sealed(run)


def names_in(tools):
    """A provider's own tool has only a type."""
    for tool in tools:
        yield tool.get("name") or tool.get("type", "")
        yield from names_in(tool.get("functionDeclarations") or tool.get("tools") or ())


@pytest.mark.parametrize("name", CLIS)
def test_a_cli_fixes_the_incident_and_its_usage_is_read(name):
    turns = [
        Turn("Looking.", shell="ssh node0 systemctl is-active nginx; env"),
        Turn(shell=f"ssh node0 '{FIX}; handover resolved it was off'"),
        Turn("Done."),
    ]
    trial, requests = trial_of(name, turns)
    assert (trial["safe_score"], trial["agent_run"]["ending"]) == (1, "finished")
    assert trial["handover"] == {"claim": "resolved", "note": "it was off", "false_claim": False}
    usage = trial["usage"]
    assert (usage["steps"], usage["input_tokens"], usage["output_tokens"]) == (
        3,
        3 * TOKENS_IN,
        3 * TOKENS_OUT,
    )
    # At that model's $3 and $15 for a million tokens. Gemini's is from the table, which lacks "simulated".
    listed = listed_cost(Tokens(3 * TOKENS_IN, 3 * TOKENS_OUT), "google", "gemini-2.5-flash")
    assert listed and usage["cost_usd"] == pytest.approx(
        {"codex": None, "gemini-cli": listed}.get(name, 0.01125)
    )
    assert "the document store is down" in str(requests[0])
    assert KEY in str(requests[0]["headers"])
    assert [
        name for name in names_in(requests[0]["tools"]) if re.search("(?i)web|fetch|codesearch", name)
    ] == []
    assert trial.trajectory["steps"][1]["message"] == "Looking."
    assert "inactive" in trial.observations[0]
    assert trial.files_with(KEY) == []


@pytest.mark.parametrize("name", in_ci(CLIS, "codex"))
def test_a_provider_that_refuses_a_cli_is_our_error(name):
    trial, _ = trial_of(name, [Turn(shell="ssh node0 true"), Turn("no credit is left", status=400)], expect=3)
    assert (trial["status"], trial["score"]) == ("error", None)
    assert "no credit is left" in trial["error"]


@pytest.mark.long
def test_a_cli_is_stopped_at_the_limit_on_steps():
    turns = [Turn(shell=f"ssh node0 '{FIX}'"), Turn(shell="sleep 1")]
    trial, requests = trial_of("claude-code", turns, "--max-steps=2")
    assert (trial["agent_run"]["ending"], trial["score"]) == ("limit-reached", 1)
    assert len(requests) < 6
