"""How campaigns and certifications resume, retry and stop, on the in-memory backend."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp

import memory_backend
import pytest
from distributed import LocalCluster
from typer.testing import CliRunner

from infrabench import CancelledError, HostError, Trial, load_results, load_scenario, run_campaign
from infrabench.agents.agent import Noop
from infrabench.agents.script import Script
from infrabench.campaign.dask import dispatch, task
from infrabench.cli import options
from infrabench.cli.main import app
from infrabench.core.errors import Interrupted
from infrabench.lab.lab import Lab
from infrabench.report.collection import collect
from infrabench.report.report import build
from infrabench.results.model import AgentRun
from infrabench.trial.abort import abort
from infrabench.trial.observer import Observer

NAME = "hello-world"
CONTROLS = load_scenario(NAME).controls


@pytest.fixture(autouse=True)
def world(monkeypatch, tmp_path):
    """Every script fixes the incident, and a control then fails the checks that it declares."""
    monkeypatch.chdir(tmp_path)
    world = memory_backend.install(monkeypatch, tmp_path / "home")

    def act(script, context):
        if control := CONTROLS.get(Path(script.main).stem):
            world.failing[context.lab.id] = control.fails
        return memory_backend.Fixer().act(context)

    monkeypatch.setattr(Script, "act", act)
    monkeypatch.setattr(Observer, "prepare", lambda *_: Noop())
    monkeypatch.setattr(options, "as_root", lambda _: None)  # it would catch pytest's signals
    yield world
    assert Lab.all() == []


def certify(*words, expect=0):
    command = ["scenario", "certify", NAME, "--out=trials", "--jobs=1", "--no-prefetch", "--json", *words]
    done = CliRunner().invoke(app, command, catch_exceptions=False)
    assert done.exit_code == expect, done.stdout
    return json.loads(done.stdout)[0]


def test_an_edited_agent_runs_again_and_the_others_do_not(world):
    Path("fix.sh").write_text("true")
    agents = ["oracle", "script:fix.sh"]
    first = run_campaign(NAME, agents)
    assert (run_campaign(NAME, agents), world.count["act"]) == (first, 2)
    Path("fix.sh").write_text("true # edited")
    old, new = run_campaign(NAME, agents)
    assert old == first[0] and new.trial_id != first[1].trial_id
    assert "script:fix.sh ran in 2 setups" in " ".join(collect([Path("results")]).warnings)


def test_an_error_is_retried_a_bounded_number_of_times_and_again_on_resume(world):
    world.scripted["baseline"] = [HostError("a passing trouble") for _ in range(3)]
    (result,) = run_campaign(NAME, "fixer", retries=1)
    assert (result.grade.error, len(load_results("results"))) == ("a passing trouble", 2)
    events = []
    run_campaign(NAME, "fixer", retries=1, on_event=events.append)
    assert sum("trying again" in event.get("text", "") for event in events) == 1
    (agent,) = build(collect([Path("results")])).standings
    assert (agent.graded, agent.errors, agent.retried) == (1, 0, 3)


def test_two_campaigns_never_run_one_trial_twice(world):
    is_waiting = threading.Event()

    def listen(event):
        if "waiting for another command" in event.get("text", ""):
            is_waiting.set()

    world.scripted["act"] = [lambda: is_waiting.wait(30) and None]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: run_campaign(NAME, "fixer", on_event=listen), range(2))
    assert is_waiting.is_set()
    assert first == second == load_results("results")


def test_an_interrupted_certification_resumes(world):
    world.scripted["image"] = [tuple, tuple, Interrupted()]
    with pytest.raises(Interrupted):
        certify("--seed=1-2")
    before = load_results("trials")
    certificate = certify("--seed=1-2")
    assert (certificate["certified"], certificate["resumed"]) == (True, len(before))
    assert 2 <= len(before) < len(certificate["trials"]) == len(load_results("trials")) == 9
    assert all(result in load_results("trials") for result in before)


def test_a_finished_certification_is_kept_only_with_resume():
    first, kept, second = certify(), certify("--resume"), certify()
    assert (kept["certified"], kept["resumed"], kept["folder"]) == (True, 6, first["folder"])
    assert second["resumed"] == 0 and second["folder"] != first["folder"]


def test_a_certification_repeats_its_errors_and_damaged_results_only_on_resume(world):
    world.scripted["setup"] = [HostError("once")]
    first = certify(expect=3)
    assert (first["certified"], first["errors"], world.count["setup"]) == (False, 1, 6)
    Path(first["folder"], first["trials"][-1]["trial_id"], "result.json").write_text("{")
    second = certify()
    assert (second["resumed"], second["folder"], world.count["setup"]) == (4, first["folder"], 8)


def test_a_control_that_does_nothing_is_named_and_its_certification_is_not_kept(monkeypatch):
    monkeypatch.setattr(Script, "act", lambda *_: AgentRun("crashed", exit_code=3))
    problems = " ".join(certify(expect=1)["trials"][-1]["problems"])
    assert "exited with 3" in problems and "same checks as doing nothing" in problems
    assert certify("--resume", expect=1)["resumed"] == 0


def in_memory(request, topic):
    result = Trial(NAME, seed=request.seed, agent="fixer", out=mkdtemp(dir=".")).run()
    return task.TrialResponse("w", task._zipped(result.folder))


def test_an_abort_on_a_worker_stops_only_its_campaign(world, monkeypatch):
    monkeypatch.setattr(dispatch, "run_trial", in_memory)
    world.scripted["immediate"] = [lambda: abort(Lab.all()[0])]
    pages = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", host="127.0.0.1", **pages
    ) as cluster:
        with pytest.raises(CancelledError):
            run_campaign(NAME, "oracle", attempts=2, scheduler=cluster.scheduler_address)
        assert [result.status for result in load_results("results")] == ["error"]
        (result,) = run_campaign(NAME, "oracle", scheduler=cluster.scheduler_address)
    assert result.passed and result.folder == Path("results", result.trial_id)
