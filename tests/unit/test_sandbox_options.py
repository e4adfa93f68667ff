"""`--share` and `--allow-host`, here and on their way to a worker."""

import shutil
from pathlib import Path

import pytest
from package_support import copy

from infrabench.agents.command import Command
from infrabench.agents.settings import Settings
from infrabench.campaign.campaign import plan_trials
from infrabench.campaign.dask import trial_request
from infrabench.campaign.file import compose
from infrabench.campaign.selection import select
from infrabench.core.errors import InputError


@pytest.fixture(autouse=True)
def _among_tasks(tmp_path, monkeypatch, starter):
    monkeypatch.chdir(tmp_path)
    Path("work/lib/tests").mkdir(parents=True)
    Path("work/lib/tests/own.py").write_text("pass")
    Path("work/.git").mkdir()
    copy("masked-unit", Path("work"))
    shutil.copytree(starter, "work/incident")


def planned(names=("hello-world",), agents=("cmd:true",), **options):
    campaign = compose(names, agents, options)
    firsts = select(campaign.selection, campaign.seed)
    return campaign, plan_trials(campaign, {first.folder: "container" for first in firsts}, firsts)


def test_a_shared_folder_keeps_its_answers_and_their_history():
    sandbox = Command("true", Settings(shared=(Path("work"),)))._sandbox
    work = Path("work").resolve()
    assert {path.name for path in sandbox.hidden if path.is_relative_to(work)} == {
        "masked-unit",
        "incident",
        ".git",
    }


@pytest.mark.parametrize(
    "path", ["masked-unit/solution", "masked-unit/tests/test.sh", "incident/scenario.yaml"]
)
def test_a_part_of_the_answers_cannot_be_shared(path):
    with pytest.raises(InputError, match="hidden from agents"):
        Command("true", Settings(shared=(Path("work", path),)))
    with pytest.raises(InputError, match="hidden from agents"):
        trial_request.write(*planned(share=[Path("work", path)]))


def test_no_answer_travels_to_a_worker_as_the_agents_file():
    Path("work/lib/link.sh").symlink_to("../masked-unit/solution/solve.sh")
    Path("solve.sh").symlink_to("work/incident/solution/solve.sh")
    (order,) = trial_request.write(
        *planned(agents=["cmd:bash solve.sh"], share=[Path("work")], allow_host=["a.invalid:81"])
    )
    assert [name for name, (content, _) in order.agent_files.items() if content] == ["work/lib/tests/own.py"]
    assert list(map(str, order.agent_spec.settings.allowed)) == ["a.invalid:81"]


def test_allowed_hosts_are_part_of_a_sandboxed_agents_set_up():
    def digests(*hosts):
        _, found = planned(agents=["cmd:true", "oracle"], allow_host=list(hosts))
        return [entry.key.setup_digest for entry in found]

    assert digests("a.invalid", "b.invalid") == digests("B.invalid,a.invalid")
    assert [one == other for one, other in zip(digests(), digests("a.invalid"), strict=True)] == [False, True]


def test_the_hosts_of_a_campaign_its_agent_and_the_command_add_up():
    agents = "agents: [{agent: 'cmd:true', allow_host: [b.invalid]}]"
    text = f"scenarios: hello-world\nallow_host: a.invalid\n{agents}"
    Path("c.yaml").write_text(text)
    (agent_spec,) = compose(["c.yaml"], [], {"allow_host": ["c.invalid"]}).agent_specs
    assert [endpoint.host for endpoint in agent_spec.settings.allowed] == [
        "a.invalid",
        "b.invalid",
        "c.invalid",
    ]
    Path("c.yaml").write_text(text.replace("a.invalid", "a/b"))
    with pytest.raises(InputError, match=r"c.yaml:2: allow_host: cannot use 'a/b'"):
        compose(["c.yaml"], [], {})


def test_an_agent_without_a_sandbox_takes_no_hosts():
    with pytest.raises(InputError, match="--allow-host: python takes no such option"):
        compose(["hello-world"], ["python:own:Agent"], {"allow_host": ["a.invalid"]})
