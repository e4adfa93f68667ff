"""The built-in loop against strict simulated providers, in a network namespace with only a loopback."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import strict_apis as apis
from agent_support import KEY, without_network
from strict_apis import LONGEST_REPLY, Turn, strict_api

from infrabench import HostError, InputError
from infrabench.agents import stop_reasons
from infrabench.agents.api import Result, Session
from infrabench.agents.deployment import Deployment
from infrabench.agents.events import Notice, ProviderWait, Stop, Stopped, TranscriptWriter
from infrabench.agents.llm import conversation, preflight
from infrabench.agents.llm.loop import Loop
from infrabench.agents.llm.providers import PROVIDERS, ModelChoice
from infrabench.recording.gateway.endpoint import SshEndpoint
from infrabench.results.transcript import Price, Transcript

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

# The kind of agent, its model, and the server.
SERVERS = {
    "openai": ("openai", "gpt-5.6", apis.OpenAI),
    "openai-new-model": ("openai", "not-yet-known", apis.OpenAI),
    "openai-chat-only": ("openai", "my-model", apis.Chat),
    "openai-rough-server": ("openai", "my-model", apis.RoughChat),
    "openai-chat-only-proxy": ("openai", "gpt-5", apis.Chat),
    "openai-to-deepseek": ("openai", "deepseek-v4-pro", apis.DeepSeek),
    "openai-to-gemini": ("openai", "gemini-3-pro-preview", apis.GeminiOnChat),
    "azure": ("azure", "my-deployment", apis.Azure),
    "anthropic": ("anthropic", "claude-sonnet-4-5", apis.Anthropic),
    "anthropic-new-model": ("anthropic", "not-yet-known", apis.Anthropic),
    "google": ("google", "gemini-3-pro-preview", apis.Google),
    "bedrock": ("bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", apis.Bedrock),
    "openrouter": ("openrouter", "anthropic/claude-sonnet-4.5", apis.OpenRouter),
    "deepseek": ("deepseek", "deepseek-v4-pro", apis.DeepSeek),
    "moonshot": ("moonshot", "kimi-k2.6", apis.DeepSeek),
    "vllm": ("vllm", "Qwen/Qwen3-32B", apis.Chat),
    "ollama": ("ollama", "qwen3:8b", apis.Chat),
    "llama-cpp": ("llama-cpp", "my-model", apis.Chat),
}
# One for each wire format.
FORMATS = ["openai", "openai-chat-only", "anthropic", "google", "bedrock", "openrouter"]
LOOK = Turn("Looking.", [("shell", {"command": "uptime"})])
FINISH = Turn(calls=[("finish", {"claim": "resolved", "note": "done"})])


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """Only simulated credentials, so that no SDK looks for others."""
    keys = {provider.keys[0]: KEY for provider in PROVIDERS.values() if provider.keys}
    aws = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": KEY, "AWS_REGION": "us-east-1"}
    bare = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"}
    monkeypatch.setattr(os, "environ", bare | keys | aws)
    monkeypatch.setattr(conversation, "_FIRST_DELAY_S", 0.0001)


def loop(name, *turns, options=None, price=None, output="up", system_prompt=None):
    provider, model, dialect = SERVERS[name]
    transcript = Transcript(price, model=model, provider=PROVIDERS[provider].priced_as or provider)
    run = SimpleNamespace(events=[], commands=[], stopped=None, transcript=transcript)
    writer = TranscriptWriter(transcript)

    class WithoutNodes(Session):
        def _run(self, command, node, timeout):
            run.commands.append(command)
            return Result(0, output, "")

    def work():
        endpoint = SshEndpoint("127.0.0.1", {"node0": 0}, "root", Path(), 1, ())
        run.session = WithoutNodes(
            "Fix it.",
            endpoint,
            60,
            lambda event: run.events.append(writer.add(event)),
            Deployment(system_prompt),
        )
        with strict_api(dialect, model, *turns) as run.api:
            try:
                Loop(ModelChoice(provider, model, run.api.url, options or {})).run(run.session)
            except Stop as stop:
                run.stopped = stop.event

    without_network(work)
    return run


def check(name, options=None, model=None, **how):
    provider, served, dialect = SERVERS[name]

    def work():
        with strict_api(dialect, served, **how) as api:
            preflight.check(ModelChoice(provider, model or served, api.url, options or {}))
            return api

    return without_network(work)


@pytest.mark.parametrize("name", SERVERS)
def test_each_turn_goes_back_as_it_came(name):
    both = Turn(calls=[("shell", {"command": "df"}), ("shell", {"command": "free"})])
    run = loop(name, LOOK, both, Turn("Thinking aloud."), Turn(), LOOK, FINISH, system_prompt="Be gentle.")
    assert (run.stopped, run.commands) == (None, ["uptime", "df", "free", "uptime"])
    assert run.transcript.handover.claim == "resolved"
    # Only these two must first find out which of OpenAI's APIs their server has.
    assert len(run.api.refusals) == (name in ("openai-new-model", "openai-chat-only-proxy"))
    assert "Be gentle." in str(run.api.requests[-1]) and "on call" not in str(run.api.requests[-1])
    assert run.transcript.usage().output_tokens == 6 * 50
    assert not any(isinstance(event, Notice) for event in run.events)


@pytest.mark.parametrize("name", [*FORMATS[2:], "openai", "deepseek", "openai-to-gemini"])
def test_the_servers_do_refuse_a_turn_without_its_reasoning(name, monkeypatch):
    def forgetful(part, _):
        part.provider_details = None
        if part.part_kind == "thinking":
            part.content, part.signature = "forgotten", None
        return part

    monkeypatch.setattr(conversation, "map_text", forgetful)
    run = loop(name, LOOK, FINISH)
    assert run.stopped.ending == "provider-failed" and run.api.refusals[0] in run.stopped.detail


def test_openai_gets_its_reasoning_back_encrypted_and_stores_nothing():
    run = loop("openai", LOOK, FINISH, options={"effort": "high"})
    request = run.api.requests[-1]
    assert (request["store"], request["reasoning"]["effort"]) == (False, "high")
    assert [item["encrypted_content"] for item in request["input"] if item.get("type") == "reasoning"]
    assert run.transcript.steps[0].reasoning == "thought 1"


@pytest.mark.parametrize("name", FORMATS)
def test_a_models_mistakes_never_pass_for_the_providers(name):
    bad = ['{"command": ', "[1]", '{"timeout": NaN}'] if "open" in name else [{"cmd": "ls"}]
    mistakes = [Turn(calls=[("shell", arguments)]) for arguments in bad]
    run = loop(name, *mistakes, LOOK, Turn("Half a character: \ud83d", [("shell<|channel|>", {})]), FINISH)
    assert (run.stopped, run.commands, run.api.refusals) == (None, ["uptime"], [])


@pytest.mark.parametrize(
    ("name", "turn"),
    [
        ("google", Turn(stop="MALFORMED_FUNCTION_CALL")),
        ("bedrock", Turn(stop="malformed_tool_use")),
        ("ollama", Turn("error parsing tool call: raw='{'", status=500)),
    ],
)
def test_a_call_that_the_server_cannot_read_is_the_models_mistake(name, turn):
    assert loop(name, turn, FINISH).stopped is None
    run = loop(name, turn)
    assert (run.stopped.ending, len(run.api.requests)) == ("crashed", 4)


@pytest.mark.parametrize("name", ["openrouter", "openai-chat-only"])
@pytest.mark.parametrize("status", [429, 502])
def test_an_error_inside_a_200_is_retried_and_then_reported_in_the_providers_words(name, status):
    failure = Turn("upstream is busy", status=status, inside_200=True)
    assert loop(name, failure, failure, FINISH).stopped is None
    run = loop(name, failure)
    assert (run.stopped.ending, len(run.api.requests)) == ("provider-failed", 9)
    assert "upstream is busy" in run.stopped.detail and str(status) in run.stopped.detail


@pytest.mark.parametrize(
    ("name", "reason"), [("openrouter", "error"), ("deepseek", "insufficient_system_resource")]
)
def test_a_reply_that_broke_off_is_asked_for_again(name, reason):
    run = loop(name, Turn(calls=LOOK.calls, stop=reason), FINISH)
    assert (run.stopped, run.commands, run.transcript.count) == (None, [], 1)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("stop", "ending"), [("refusal", "refused"), ("length", "cut-off")])
def test_each_stop_reason_has_its_ending_and_that_turns_call_does_not_run(name, stop, ending):
    run = loop(name, Turn("I will", [("shell", {"command": "rm -r /srv"})], stop=stop))
    assert (run.stopped.ending, run.commands, len(run.api.requests)) == (ending, [], 1)
    assert run.transcript.usage().output_tokens == 50


def test_a_prompt_that_a_providers_filter_blocks_is_a_refusal():
    assert (
        loop("openai", Turn("Your prompt was flagged by our usage policy", status=400)).stopped.ending
        == "refused"
    )


@pytest.mark.parametrize(
    ("name", "turn"),
    [
        ("openai", Turn("Your input exceeds the context window of this model.", status=400)),
        ("anthropic", Turn("prompt is too long: 210000 tokens > 200000 maximum", status=400)),
        ("anthropic", Turn(stop="window")),
        (
            "google",
            Turn("The input token count (9) exceeds the maximum number of tokens allowed (8).", status=400),
        ),
        ("bedrock", Turn("Input is too long for requested model.", status=400)),
        ("bedrock", Turn(stop="window")),
        (
            "openrouter",
            Turn("This endpoint's maximum context length is 8 tokens.", status=400, inside_200=True),
        ),
        ("moonshot", Turn("Invalid request: Your request exceeded model token limit: 262144", status=400)),
        (
            "vllm",
            Turn("The decoder prompt (length 9) is longer than the maximum model length of 8.", status=400),
        ),
        ("llama-cpp", Turn("request (9 tokens) exceeds the available context size (8 tokens)", status=400)),
        ("llama-cpp", Turn("Context size has been exceeded.", status=500)),
        ("llama-cpp", Turn("and so", stop="length")),
    ],
)
def test_a_full_context_window_is_a_limit_in_any_words(name, turn):
    run = loop(name, LOOK, turn)
    assert (run.stopped, len(run.api.requests)) == (Stopped("limit-reached", "the model's context window"), 2)
    assert not turn.status or stop_reasons.is_context_full(turn.text)  # as the coding CLIs pass it on


@pytest.mark.parametrize(
    "message",
    [
        "Too many tokens, please wait before trying again.",
        "context deadline exceeded",
        "Rate limit: input tokens per minute exceeded; reduce the prompt length",
    ],
)
def test_other_errors_are_no_full_context_window(message):
    assert not stop_reasons.is_context_full(message)


@pytest.mark.parametrize("name", [*FORMATS, "anthropic-new-model"])
def test_a_reply_may_be_as_long_as_the_model_allows_unless_the_user_sets_a_limit(name):
    def limit(**how):
        request = loop(name, FINISH, **how).api.requests[0]
        values = request | request.get("generationConfig", {}) | request.get("inferenceConfig", {})
        return next((value for key, value in values.items() if key.startswith("max")), None)

    assert limit() == (LONGEST_REPLY if name.startswith(("anthropic", "bedrock")) else None)
    assert limit(options={"max_output_tokens": 777}) == 777


@pytest.mark.parametrize(
    ("name", "price", "cost"),
    [
        # 10,000 fresh tokens at $3, 2,000 out at $15, 100,000 read at $0.30, and 20,000 written at $3.75.
        ("anthropic", None, 0.165),
        ("anthropic", Price(3, 15), 0.165),
        ("anthropic-new-model", Price(3, 15), 0.165),
        ("anthropic", Price(6, 30), 0.33),
        ("anthropic", Price(3, 15, 1), 0.235),
        ("anthropic", Price(3, 15, 1, 6), 0.28),
        ("anthropic-new-model", None, None),
        ("bedrock", Price(3, 15), 0.165),
        # These report no writes, so 30,000 tokens are fresh.
        ("openai", Price(3, 15), 0.15),
        ("google", Price(3, 15), 0.15),
        ("openrouter", None, 0.25),  # what it says that it has billed
        ("vllm", None, None),
    ],
)
def test_each_kind_of_token_has_its_price(name, price, cost):
    usage = loop(
        name, Turn(calls=FINISH.calls, tokens=(130_000, 2000, 100_000, 20_000)), price=price
    ).transcript.usage()
    assert (usage.input_tokens, usage.output_tokens, usage.cost_usd) == (130_000, 2000, cost)


def test_the_price_of_long_prompts_is_for_each_request_and_not_for_their_sum():
    def cost(*sizes):
        turns = [Turn(calls=LOOK.calls, tokens=(size, 0, 0, 0)) for size in sizes]
        return (
            loop("anthropic", *turns, Turn(calls=FINISH.calls, tokens=(0, 0, 0, 0)))
            .transcript.usage()
            .cost_usd
        )

    assert (cost(150_000, 150_000), cost(300_000)) == (0.9, 1.8)


@pytest.mark.parametrize("name", ["anthropic", "bedrock", "openrouter"])
def test_a_provider_that_caches_only_on_request_is_asked_to(name):
    assert "cache" in str(loop(name, LOOK, FINISH).api.requests[-1])


@pytest.mark.parametrize(
    ("counts", "is_noticed"),
    [((3000, 4000, 3500), True), ((3000, 4096, 4096), True), ((3000, 4000, 5000), False)],
)
def test_a_server_that_drops_old_messages_is_noticed(counts, is_noticed):
    turns = [
        Turn(calls=turn.calls, tokens=(count, 50, 0, 0))
        for turn, count in zip((LOOK, LOOK, FINISH), counts, strict=True)
    ]
    run = loop("ollama", *turns, output="word " * 1000)
    notices = [event.text for event in run.events if isinstance(event, Notice)]
    assert ["dropped part of the conversation" in text for text in notices] == [True] * is_noticed


@pytest.mark.parametrize("name", FORMATS)
def test_a_429_is_waited_out_by_the_loop_and_not_by_an_sdk(name):
    run = loop(name, Turn("slow down", status=429), Turn("overloaded", status=503), FINISH)
    waits = [event.reason for event in run.events if isinstance(event, ProviderWait)]
    assert run.stopped is None and len(waits) == 2 and "slow down" in waits[0]


def test_waiting_is_not_the_agents_time_within_a_bound(monkeypatch):
    monkeypatch.setattr("infrabench.agents.llm.loop.time", SimpleNamespace(sleep=lambda seconds: None))
    run = loop("anthropic", Turn("slow down", status=429, retry_after=400))
    assert [event.seconds for event in run.events if isinstance(event, ProviderWait)] == [400, 400]
    assert run.session.seconds_left > 800 and run.stopped.ending == "provider-failed"


@pytest.mark.parametrize("name", SERVERS)
def test_the_preflight_is_one_request(name):
    assert len(check(name).preflights) == 1


@pytest.mark.parametrize("name", FORMATS)
def test_the_preflight_names_a_wrong_key_or_model(name):
    with pytest.raises(InputError, match=r"does not exist.*check the model's name"):
        check(name, model="anthropic/mistyped" if name == "openrouter" else "mistyped")
    os.environ.update({name: "another-simulated-key" for name, value in os.environ.items() if value == KEY})
    with pytest.raises(InputError, match=r"Incorrect API key.*; check .*(_API_KEY|AWS credentials)"):
        check(name)


@pytest.mark.parametrize(
    ("turn", "error", "remedy"),
    [
        (Turn("I am ready."), InputError, "called no tool in 3 tries, and said 'I am ready.'"),
        (Turn("this model does not support tools", status=400), InputError, "does not support tools"),
        (Turn("loading", status=503), HostError, "loading.*is up, and try again"),
    ],
)
def test_the_preflight_finds_a_model_that_cannot_work(turn, error, remedy):
    with pytest.raises(error, match=remedy):
        check("ollama", preflight=turn)


@pytest.mark.parametrize(
    ("name", "options", "sent"),
    [
        ("anthropic", {"effort": "high"}, "'type': 'enabled'"),
        ("anthropic", {"temperature": 0.25, "top_k": 7}, "'top_k': 7"),
        ("google", {"effort": "low"}, "LOW"),
        ("google", {"temperature": 0.25}, "'temperature': 0.25"),
        ("bedrock", {"effort": "high"}, "'type': 'enabled'"),
        ("openrouter", {"effort": "low"}, "'effort': 'low'"),
        ("azure", {"effort": "low"}, "'effort': 'low'"),
        ("llama-cpp", {"effort": "low"}, "'reasoning_effort': 'low'"),
        ("vllm", {"extra_body": {"min_p": 0.5}, "seed": 3}, "'min_p': 0.5"),
        ("openai-chat-only-proxy", {"api": "chat"}, "'messages'"),
    ],
)
def test_an_option_reaches_the_provider(name, options, sent):
    api = check(name, options)
    assert sent in str(api.preflights[0]) and api.refusals == []


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("openai", {"effort": "high", "temperature": 0.25}),
        ("openai", {"seed": 1}),
        ("anthropic", {"seed": 1}),
        ("google", {"extra_body": {"a": 1}}),
        ("google", {"parallel_tool_calls": False}),
        ("bedrock", {"seed": 1}),
        ("vllm", {"top_k": 3}),
    ],
)
def test_an_option_that_would_not_be_sent_is_refused(name, options):
    with pytest.raises(InputError, match="would have no effect"):
        check(name, options)
