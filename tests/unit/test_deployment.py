"""`--system-prompt`, `--runbooks`, `--model-option`, prices and the preflight, on the in-memory backend."""

import json
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import memory_backend
import pytest
import strict_apis as apis
from agent_support import KEY, without_network
from strict_apis import Turn, strict_api

from infrabench import InputError, Trial, load_results, run_campaign
from infrabench.agents import model_options, provider_waits
from infrabench.agents.clock import AgentClock
from infrabench.agents.deployment import Deployment
from infrabench.campaign import file
from infrabench.core import paths
from infrabench.core.files import digest, read_lines
from infrabench.core.wait import wait_until

NAME = "hello-world"
FINISH = Turn(calls=[("finish", {"claim": "escalate", "note": "no idea"})])


@pytest.fixture(autouse=True)
def world(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, KEY)
    Path("prompt.md").write_text("\ufeffBe gentle.\r\nAsk first.\r\n")
    Path("books/disks").mkdir(parents=True)
    Path("books/disks/full.md").write_text("Free some space.")
    Path("books/.env").write_text("not for the nodes")
    return memory_backend.install(monkeypatch, tmp_path / "home")


def specs(*names, agents=(), **options):
    return file.compose(names or [NAME], agents, file.checked_keywords(options)).agent_specs


def test_a_campaign_checks_each_model_once_and_records_what_it_gave_it(world):
    def work():
        with strict_api(apis.OpenAI, "gpt-5.6", Turn(calls=FINISH.calls, tokens=(1000, 100, 0, 0))) as api:
            given = {"system_prompt": "prompt.md", "runbooks": "books", "model_option": {"effort": "low"}}
            given |= {"base_url": api.url, "attempts": 2, "max_cost": 1}
            results = run_campaign(NAME, ["openai:gpt-5.6", "fixer"], **given)
            os.environ["OPENAI_API_KEY"] = "a-key-that-is-refused"
            assert run_campaign(NAME, ["openai:gpt-5.6", "fixer"], **given) == results
            return api, results

    api, results = without_network(work)
    assert (len(api.preflights), len(api.requests), api.refusals) == (1, 2, [])
    request = str(api.requests[0])
    assert "Be gentle.\\nAsk first." in request and "/usr/local/share/team-runbooks" in request
    stored, scripted = (json.loads((result.folder / "result.json").read_text()) for result in results[:2])
    assert (stored["model"], stored["model_options"]) == ("gpt-5.6", {"effort": "low"})
    assert (stored["system_prompt"], stored["runbooks"]["files"]) == (
        "Be gentle.\nAsk first.",
        ["disks/full.md"],
    )
    assert stored["usage"]["cost_usd"] > 0
    assert (scripted["system_prompt"], scripted["model_options"]) == (None, {})
    assert scripted["runbooks"] == stored["runbooks"]
    assert load_results(results[0].folder) == results[:1]


def test_a_wrong_key_builds_no_lab_and_is_not_shown(world, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-that-is-refused")

    def work():
        with strict_api(apis.Chat, "mine", FINISH) as api, pytest.raises(InputError) as caught:
            os.environ["OPENAI_BASE_URL"] = api.url
            Trial(NAME, agent="openai:mine").run()
        return str(caught.value)

    monkeypatch.setenv("OPENAI_BASE_URL", "")
    message = without_network(work)
    assert "Incorrect API key: ***" in message and "check $OPENAI_API_KEY" in message
    assert "create" not in world.steps and not Path("results").exists()


def test_a_wait_stops_the_trials_clock_and_dropped_messages_are_reported(world, monkeypatch):
    left, paused = [], AgentClock.paused
    monkeypatch.setattr(AgentClock, "paused", lambda clock: left.append(clock.left) or paused(clock))
    turns = [Turn("slow down", status=429, retry_after=0.2), Turn(calls=FINISH.calls, tokens=(9, 1, 0, 0))]

    def work():
        with strict_api(apis.Chat, "mine", *turns) as api:
            return run_campaign(NAME, "openai:mine", base_url=api.url)

    (result,) = without_network(work)
    assert len(left) == 1 and "dropped part of the conversation" in result.agent_run.detail
    assert any(
        event.get("text") == result.agent_run.detail for event in read_lines(result.folder / "events.jsonl")
    )


def test_the_waits_that_stop_the_clock_are_bounded(monkeypatch):
    monkeypatch.setattr(provider_waits, "MOST_WAIT_S", 0.05)
    changes = []
    waits = provider_waits.ProviderWaits(AgentClock(600, changes.append))
    waits.begin(3600)
    wait_until(lambda: len(changes) == 2, 60, "the clock stands still")
    waits.begin(3600)
    time.sleep(0.05)
    assert len(changes) == 2 and changes[0] == float("inf") and changes[1] < 600


def test_a_python_agent_gets_them_and_its_full_context_window_is_a_limit():
    Path("mine.py").write_text("""
from infrabench.agents.api import ProviderError
class Mine:
    def run(self, session):
        session.finish("escalate", f"{session.system_prompt[:9]} {session.model_options}")
        raise ProviderError("Input is too long for requested model.")
""")
    result = Trial(
        NAME, agent="python:mine.py:Mine", system_prompt="prompt.md", model_option=["top_p=0.5"]
    ).run()
    assert (result.status, result.agent_run.ending) == ("graded", "limit-reached")
    assert result.handover.note == "Be gentle {'top_p': 0.5}"


def test_a_command_gets_them_as_files():
    command = "cmd:cat $SYSTEM_PROMPT_FILE $MODEL_OPTIONS_FILE"
    result = Trial(NAME, agent=command, system_prompt="prompt.md", model_option={"seed": 1}).run()
    other = Trial(NAME, agent=command, system_prompt="prompt.md", model_option={"seed": 2}).run()
    assert result.setup_digest != other.setup_digest
    assert (result.folder / "logs/agent.log").read_text() == 'Be gentle.\nAsk first.{"seed": 1}\n'


def test_an_external_agent_gets_them_as_files(world):
    seen = {}
    world.scripted["handed over"] = [
        lambda: seen.update({p.name: p.read_text() for p in Path("access").iterdir()}) or True
    ]
    run_campaign(NAME, "external", access="access", system_prompt="prompt.md", model_option="seed=1")
    assert (seen["system_prompt.md"], seen["model_options.json"]) == (
        "Be gentle.\nAsk first.",
        '{"seed": 1}\n',
    )
    assert not list(Path("access").iterdir())


def test_the_caller_of_a_trial_gets_them():
    with Trial(NAME, system_prompt="prompt.md", runbooks="books") as trial:
        assert trial.session.system_prompt.startswith("Be gentle") and "team-runbooks" in trial.brief
        assert trial.grade().runbooks.files == ("disks/full.md",)
    with pytest.raises(InputError, match="system_prompt: noop takes no such option"):
        Trial(NAME, agent="noop", system_prompt="prompt.md").run()


def test_each_is_in_the_setup_digest_which_is_otherwise_as_it_was():
    def setup(**options):
        return specs(agents=["openai:m"], price="3,15", **options)[0].digest(Path("results"))

    assert setup() == digest("openai:m", [], ({}, None, (None, None, None), (3.0, 15.0, 3.0)))[:16]
    digests = [
        setup(),
        setup(system_prompt="prompt.md"),
        setup(runbooks="books"),
        setup(model_option="seed=1"),
    ]
    Path("prompt.md").write_text("Be quick.")
    Path("books/disks/full.md").write_text("Buy a disk.")
    digests += [setup(system_prompt="prompt.md"), setup(runbooks="books"), setup(model_option="seed=2")]
    assert len(set(digests)) == 7
    assert setup(model_option=["seed=1", "top_p=1"]) == setup(model_option={"top_p": 1.0, "seed": 1})


def test_a_campaign_file_has_them_for_all_and_for_one_and_a_worker_needs_no_file():
    Path("team").mkdir()
    Path("team/own.md").write_text("Mine.")
    Path("team/all.yaml").write_text(f"""
scenarios: [{NAME}]
system_prompt: ../prompt.md
runbooks: ../books
model_option: {{effort: low, seed: 1}}
agents:
  - oracle
  - openai:a
  - {{agent: "openai:b", system_prompt: own.md, model_option: effort=high}}
""")
    oracle, first, second = (
        pickle.loads(pickle.dumps(spec)).settings.deployment
        for spec in specs("team/all.yaml", model_option="seed=2")
    )
    assert oracle == Deployment(runbooks=first.runbooks) and first.runbooks[0].content == b"Free some space."
    assert (first.system_prompt, first.model_options) == (
        "Be gentle.\nAsk first.",
        {"effort": "low", "seed": 2},
    )
    assert (second.system_prompt, second.model_options) == ("Mine.", {"effort": "high", "seed": 2})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (
            "agents:\n  - agent: openai:m\n    model_option: {efort: low}",
            r"all.yaml:4.*did you mean 'effort'",
        ),
        ("system_prompt: absent.md\nagents: [openai:m]", r"all.yaml:2.*absent.md: no such file"),
        ("system_prompt: prompt.md\nagents: [oracle]", r"all.yaml:2.*oracle takes no such option"),
    ],
)
def test_a_mistake_in_a_campaign_file_names_its_line(text, problem):
    Path("all.yaml").write_text(f"scenarios: [{NAME}]\n{text}\n")
    with pytest.raises(InputError, match=problem):
        specs("all.yaml")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["temprature=1"], "did you mean 'temperature'"),
        (["effort"], "write it like effort=high"),
        (["effort=hgih"], "effort: the value must be 'none', 'minimal'"),
        (["temperature=nan"], "temperature: the value must be a finite number"),
        (["temperature=0,7"], "temperature: the value must be a valid number"),
        (["temperature="], "temperature: the value must be a valid number"),
        ({"temperature": False}, "temperature: the value must be a valid number"),
        ({"seed": None}, "seed: the value must be a valid integer"),
        (["extra_body={"], "must be a JSON object"),
    ],
)
def test_a_bad_model_option_is_an_error(options, problem):
    with pytest.raises(InputError, match=problem):
        model_options.parse(options)


@pytest.mark.parametrize(
    ("prepare", "options", "problem"),
    [
        (": > prompt.md", {"system_prompt": "prompt.md"}, "is empty"),
        ("truncate -s 1G prompt.md", {"system_prompt": "prompt.md"}, "over the limit of 100 kB"),
        (r"printf 'a\n\377' > prompt.md", {"system_prompt": "prompt.md"}, "prompt.md:2: the byte 0xff"),
        ("mkfifo books/pipe", {"runbooks": "books"}, "pipe is not a regular file"),
        ("true", {"system_prompt": "books"}, "not a regular file"),
        ("true", {"runbooks": "prompt.md"}, "is not a folder"),
        ("rm -r books/disks", {"runbooks": "books"}, "has no files"),
        ("truncate -s 1G books/dump", {"runbooks": "books"}, "over the limit of 16 MB"),
        ("ln -s ../prompt.md books/link", {"runbooks": "books"}, "link that leaves its folder"),
        ("ln -s .. books/disks/loop", {"runbooks": "books"}, "link that leaves its folder"),
        (f"cp -r {paths.SCENARIOS / NAME} books", {"runbooks": "books"}, "no agent may read"),
        (f"echo {KEY} > books/keys.md", {"runbooks": "books"}, r"keys.md: the value of \$\w+_API_KEY"),
    ],
)
def test_a_bad_file_is_refused(prepare, options, problem):
    subprocess.run(prepare, shell=True, check=True)
    with pytest.raises(InputError, match=problem):
        Deployment.read(**options)


@pytest.mark.parametrize(
    ("agent", "options", "problem"),
    [
        ("anthropic:not-yet-known", {"max_cost": 1}, "price of 'not-yet-known' is not known; add --price"),
        ("vllm:gpt-oss-20b", {"max_cost": 1}, "is not known; add --price"),
        ("anthropic:m", {"model_option": "api=chat"}, "anthropic has no setting for api"),
        ("ollama:m", {"base_url": None}, "needs its server's address"),
    ],
)
def test_a_model_that_cannot_be_used_so_starts_nothing(agent, options, problem, world):
    with pytest.raises(InputError, match=problem):
        without_network(lambda: run_campaign(NAME, agent, **{"base_url": "http://127.0.0.1:9", **options}))
    assert "create" not in world.steps


def test_the_commands_do_not_import_the_model_libraries():
    code = "import sys, infrabench.cli.main, infrabench.api, infrabench.agents.bundled; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic_ai", "genai_prices", "openai", "anthropic", "boto3", "google.genai"} & set(modules)
