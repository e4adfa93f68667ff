"""What a command line or a campaign file asks for."""

import shutil
from pathlib import Path

import pytest
from support import cli

from infrabench.campaign.campaign import plan_trials
from infrabench.campaign.file import compose
from infrabench.campaign.selection import Selection, select
from infrabench.core import paths
from infrabench.scenario import catalog


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("INFRABENCH_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


def names(*words, **filters):
    return [scenario.name for scenario in select(Selection(words, **filters), 1)]


def planned(words, agents=(), **options):
    campaign = compose(words, agents, options)
    firsts = select(campaign.selection, campaign.seed)
    return plan_trials(campaign, {first.folder: "container" for first in firsts}, firsts)


def test_scenarios_are_chosen_by_name_glob_layer_and_tag(starter):
    assert names("*") == list(catalog.bundled())
    assert names("HELLO-*", "hello-world", str(paths.SCENARIOS / "hello-world")) == ["hello-world"]
    assert names("./my-*") == names(f"{starter.parent}/*") == ["my-incident"]
    assert names(tags=["Starter"]) == ["hello-world"]
    assert names("*-nic-*", "hello*", "ipmi*", layers=["l1,L2"], difficulties=["easy", "hard"]) == [
        *("hello-world", "ipmi-node-power-recovery")
    ]


def test_a_file_is_relative_to_itself_and_options_go_before_it(starter):
    Path("team").mkdir()
    shutil.move(starter, "team/mine")
    Path("team/fix.sh").write_text("true")
    Path("team/Nightly.YML").write_text(
        "\ufeffScenarios: mine\r\nattempts: 9\r\nseed: 4\r\nout: kept\r\nagents:\r\n  - script:fix.sh\r\n"
        "  - {name: mean, agent: 'openai:m', base_url: 'http://127.0.0.1:1', price: [1, 2], max_cost: 3}\r\n"
    )
    campaign = compose(["team/Nightly.YML"], [], {"attempts": 2, "max_steps": 7, "jobs": None})
    assert campaign.out == Path("team/kept")
    assert vars(campaign.agent_specs[1].settings.budget) == {"steps": 7, "tokens": None, "cost_usd": 3}
    (scenario,) = select(campaign.selection, 4)
    assert campaign.agent_specs[0].agent(scenario, (), campaign.out).files == {"script": b"true"}
    assert [entry.label for entry in planned(["team/Nightly.YML"], attempts=2)] == [
        f"my-incident {agent} seed {seed}" for seed in (4, 5) for agent in ("script:fix.sh", "mean")
    ]


def test_an_agent_is_another_once_its_files_or_options_change_but_not_its_key(monkeypatch):
    def keys(**options):
        agents = ["oracle", "script:fix.sh", "cmd:python3 agent.py", "python:pack.main:Agent"]
        options = {"share": [Path()], "env": ["MY_API_KEY"]} | options
        return [entry.key for entry in planned(["hello-world"], agents, **options)]

    def changed(**options):
        return [at for at, key in enumerate(keys(**options)) if key != before[at]]

    Path("pack").mkdir()
    for name in ("fix.sh", "agent.py", "pack/main.py"):
        Path(name).write_text("pass")
    monkeypatch.setenv("MY_API_KEY", "the-first-key-0123")
    before = keys()
    monkeypatch.setenv("MY_API_KEY", "the-second-key-0123")
    Path("results/trial").mkdir(parents=True)
    Path("results/trial/result.json").touch()
    assert changed() == []
    assert changed(max_steps=5) == [2, 3]
    before = keys(share=[])
    for name, expected in (("fix.sh", [1]), ("agent.py", [1, 2]), ("pack/helper.py", [1, 2, 3])):
        Path(name).write_text("edited")
        assert changed(share=[]) == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("scenarios: [hello-world]\nagent: [noop]", "c.yaml:2: agent: unknown key; did you mean 'agents'"),
        ("scenarios:\n- hello-world\n- helo\nagents: noop", "c.yaml:3: scenarios[1]: 'helo' is neither"),
        (
            "scenarios: hello-world\nagents:\n- noop\n- orcale",
            "c.yaml:4: agents[1]: 'orcale' is not an agent",
        ),
        (
            "scenarios: hello-world\nagents:\n- noop\n- noop",
            "c.yaml:4: agents[1]: an earlier agent has the same",
        ),
        (
            "tags: starter\nagents:\n- {agent: noop, env: [API_KEY=abcdefghijklmnop]}",
            "c.yaml:3: agents[0]: env:",
        ),
        ("tags: starter\nagents:\n- script: fix.sh", "c.yaml:3: agents[0].script: unknown key"),
        ("agents: noop", "c.yaml:1: scenarios: there are none"),
        ("tags: starter", "c.yaml:1: agents: there are none"),
        ("tags: starter\nagents: noop\nattempts: 0", "c.yaml:3: attempts: 0 is not allowed"),
        pytest.param("agents: " + "[" * 5000, "c.yaml:1: nested more than", id="deep"),
    ],
)
def test_a_bad_campaign_file_starts_nothing(text, said, home):
    Path("c.yaml").write_text(text)
    stderr = cli("run", "c.yaml", expect=2).stderr
    assert said in stderr
    assert "abcdefgh" not in stderr
    assert not home.exists()


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("run --agent noop", "name a scenario"),
        ("run hello-world", "--agent: name at least one"),
        ("run absent.yaml", "absent.yaml: no such file"),
        ("run nothing-* --agent noop", "matches no bundled scenario"),
        ("run --tag startr --agent noop", "did you mean 'starter'"),
        ("run --tag starter --layer L1 --agent noop", "no scenario has all"),
        ("run hello-world --agent noop --tls x", "add --scheduler"),
        ("run hello-world --agent noop --scheduler 127.0.0.1:1 --keep", "a worker keeps no lab"),
        ("run hello-world --agent noop --scheduler 127.0.0.1:1 --backend metal", "add --yes"),
        ("run hello-world --agent noop --scheduler tls://127.0.0.1:1", "--tls: a tls:// address needs it"),
        ("run hello-world --agent noop --scheduler 127.0.0.1:1 --tls absent", "must hold ca.pem"),
        ("worker http://127.0.0.1", "the wrong form"),
        ("cache prune --all --older-than 3", "leave out"),
    ],
)
def test_bad_usage_starts_nothing(command, remedy, home):
    assert remedy in cli(*command.split(), expect=2).stderr
    assert not home.exists()


def test_a_scheduler_beyond_loopback_needs_tls():
    sealed = ("unshare", "--net")
    assert "add --tls DIR" in cli("scheduler", "tcp://0.0.0.0", prefix=sealed, expect=2).stderr
