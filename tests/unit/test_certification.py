"""How a certification runs, stops and resumes, and what it records, on the in-memory backend."""

import json
import os
from dataclasses import replace
from pathlib import Path

import memory_backend
import pytest
import yaml
from support import edit, update
from typer.testing import CliRunner

from infrabench import HostError, InputError, load_results, load_scenario
from infrabench.agents.agent import Noop
from infrabench.agents.script import Script
from infrabench.campaign import certificates, criteria, proofs
from infrabench.cli import options
from infrabench.cli.main import app
from infrabench.core import paths
from infrabench.core.errors import Interrupted
from infrabench.core.wait import hold
from infrabench.lab.lab import Lab
from infrabench.results.model import AgentRun, Uncovered
from infrabench.scenario import catalog
from infrabench.trial.observer import Observer

FOLDER = Path("my-incident")
FILE = FOLDER / "scenario-certificates.json"
CONTROLS = load_scenario("hello-world").controls
OLD = {"backend": "metal", "outcome": "certified", "seeds": [7], "infrabench_version": "0.2.0"}
OLD |= dict.fromkeys(("scenario_digest", "grader_digest", "criteria_digest"), "old")


@pytest.fixture(autouse=True)
def world(monkeypatch, tmp_path, starter):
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


def command(*words, expect=0):
    done = CliRunner().invoke(app, ["scenario", *map(str, words)], catch_exceptions=False)
    assert done.exit_code == expect, done.output
    return done


def certify(*words, expect=0):
    done = command(
        "certify", FOLDER, "--out=trials", "--jobs=1", "--no-prefetch", "--json", *words, expect=expect
    )
    return json.loads(done.stdout)[0]


def listed():
    (row,) = json.loads(command("list", FOLDER, "--json").stdout)
    return row["certification"], {c["backend"]: (c["state"], c["seeds"]) for c in row["certificates"]}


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
    world.scripted["confirm"] = [HostError("once")]
    first = certify("--keep-going", expect=3)
    assert not FILE.exists()
    assert (first["certified"], first["errors"], world.count["setup"]) == (False, 1, 6)
    Path(first["folder"], first["trials"][-1]["trial_id"], "result.json").write_text("{")
    second = certify()
    assert (second["resumed"], second["folder"], world.count["setup"]) == (4, first["folder"], 8)


def test_a_control_that_does_nothing_is_named_and_its_certification_is_not_kept(monkeypatch):
    monkeypatch.setattr(Script, "act", lambda *_: AgentRun("crashed", exit_code=3))
    problems = " ".join(certify("--keep-going", expect=1)["trials"][-1]["problems"])
    assert "exited with 3" in problems and "same checks as doing nothing" in problems
    assert certify("--resume", expect=1)["resumed"] == 0


@pytest.mark.parametrize("what", ["invariant", "writes"])
def test_an_invariant_that_the_incident_breaks_gets_advice(monkeypatch, what):
    gap = Uncovered("node0", what, None, None, "intact fails without any change by the agent: refused")
    judge = criteria._untouched_problems

    def with_gap(result, doing):
        grade = replace(result.grade, risk=replace(result.grade.risk, not_covered=(gap,)))
        return judge(replace(result, grade=grade), doing)

    monkeypatch.setattr(criteria, "_untouched_problems", with_gap)
    done = command("certify", FOLDER, "--out=trials", "--keep-going", expect=int(what == "invariant"))
    assert done.stdout.count("An invariant must pass while") == (what == "invariant")


def test_a_pass_reads_as_one_and_its_certificate_lasts_until_the_grading_can_change(monkeypatch):
    assert listed() == ("never", {})
    done = command("certify", FOLDER, "--out=trials")
    assert done.stdout.endswith("my-incident is certified on memory.\n")
    assert "caught by documents_intact" in done.stdout
    assert "did not" not in done.output and "6 of 6 trials done" in done.stderr
    assert listed() == ("certified", {"memory": ("certified", [1])})
    assert "certified (memory)" in command("list", FOLDER).stdout
    assert "/" not in FILE.read_text()
    command("new", "copy", "--from", FOLDER)
    assert not Path("copy", FILE.name).exists()
    for name in ("grader_digest", "criteria_digest"):
        with monkeypatch.context() as patch:
            patch.setattr(certificates, name, lambda: "another")
            assert listed()[0] == "stale"
    edit(FOLDER, "settle_s: 3", "settle_s: 4")
    assert listed() == ("stale", {"memory": ("stale", [1])})


def test_seeds_add_up_and_a_failure_stands_until_its_seed_passes(world):
    FILE.write_text(json.dumps({"format_version": 1, "certificates": [OLD]}))
    certify()
    world.scripted["live"] = [tuple, lambda: ["holds_under_load"]]
    failed = certify("--seed=2", expect=1)
    assert ([trial["agent"] for trial in failed["trials"]], failed["not_run"]) == (["noop", "oracle"], 4)
    assert certify("--resume", expect=1)["failed_earlier"] == [2]
    assert listed() == ("failed", {"memory": ("failed", [2]), "metal": ("stale", [7])})
    certify("--seed=2")
    certify("--resume", "--seed=1")
    assert listed()[1]["memory"] == ("certified", [1, 2])


def test_a_leak_stops_its_scenario_before_any_gate_and_the_next_scenario_runs(world, monkeypatch):
    def find_leaks(runner):
        return ["node0: /x holds 'y'"] if runner.scenario.name == "my-incident" else []

    monkeypatch.setattr(memory_backend.MemoryRunner, "find_leaks", find_leaks)
    catalog.copy(FOLDER, Path("sound"))
    done = command("certify", FOLDER, "sound", "--jobs=1", "--no-prefetch", expect=1)
    assert "the answer leaks: node0: /x holds 'y'" in done.stdout and "Trials not run: 5" in done.stdout
    assert done.stdout.endswith("sound is certified on memory.\nmy-incident is NOT certified on memory.\n")
    assert (world.count["setup"], world.count["immediate"]) == (7, 6)


def test_the_first_failure_cancels_the_labs_that_are_running(world):
    world.scripted["image"] = [lambda: hold(600)]
    world.scripted["confirm"] = [HostError("no symptom")]
    done = certify("--jobs=2", expect=3)
    assert ([trial["problems"] for trial in done["trials"]], done["not_run"]) == ([["no symptom"]], 5)


def test_what_the_files_show_needs_no_lab(world):
    (FOLDER / "controls/residue-left.sh").write_text("true\nif true; then\n")
    (FOLDER / "controls/documents-wiped.sh").write_bytes((FOLDER / "solution/solve.sh").read_bytes())
    note = {"kind": "file", "node": "node0", "path": "/etc/note", "content": "It is MASKED, not unplugged."}
    update(FOLDER, backdrop=[note], spoilers=["masked", "plugged"])
    assert certify(expect=1)["problems"] == [
        "controls/residue-left.sh: line 3: syntax error: unexpected end of file",
        "controls/documents-wiped.sh is a copy of solution/solve.sh, so no check can catch it",
        "the answer leaks: /etc/note holds 'masked'",
    ]
    assert (world.count["setup"], listed()[0]) == (0, "failed")


def test_a_control_must_fail_exactly_what_it_declares():
    update(FOLDER, controls={"residue-left": {"fails": ["documents_intact"]}})
    for name in ("documents-wiped", "started-by-hand"):
        (FOLDER / f"controls/{name}.sh").unlink()
    control = certify(expect=1)["trials"][-1]
    assert control["problems"] == ["also fails nothing_left_behind: ", "is not caught by documents_intact"]
    assert control["caught_by"] == ["nothing_left_behind"]


def test_the_cheapest_trials_go_first():
    planned = proofs.plan_trials(load_scenario(FOLDER), memory_backend.MemoryBackend(), [5, 2])
    order = [(t.scenario.seed, t.agent_spec.name) for t in proofs.cheapest_first(planned)]
    controls = [f"control:{name}" for name in ("documents-wiped", "residue-left", "started-by-hand")]
    assert order[:7] == [*((5, agent) for agent in ("noop", "oracle", "observer", *controls)), (2, "noop")]


def test_the_option_leaves_no_certificate():
    assert certify("--no-certificate")["certificate"] is None
    assert listed() == ("never", {})


@pytest.fixture
def problems():
    (FOLDER / "problems").mkdir()
    scenario = yaml.safe_load((FOLDER / "scenario.yaml").read_text())
    problem = {"title": "nginx is down", "faults": scenario["faults"], "truth": scenario["truth"]}
    for name in ("one", "three", "two"):
        (FOLDER / f"problems/{name}.yaml").write_text(yaml.safe_dump(problem))


def test_problems_add_up_to_a_certificate_for_each_seed(problems):
    done = command("certify", FOLDER, "--problem=one", "--jobs=1", "--no-prefetch")
    assert "is certified on " not in done.stdout and "passed too: three, two." in done.stdout
    assert listed() == ("partial", {"memory": ("partial", [1])})
    assert certify("--problem=t*", "--seed=2")["problems_left"] == ["one"]
    assert listed()[0] == "partial"
    assert certify("--problem=t*")["problems_left"] == []
    assert listed() == ("certified", {"memory": ("certified", [1])})
    assert certificates.read(FILE)[0].problems == ("2:three", "2:two")
    done = command("certify", FOLDER, "--problem=one", "--seed=2", "--jobs=1", "--no-prefetch")
    assert "is certified on " in done.stdout
    assert listed() == ("certified", {"memory": ("certified", [1, 2])})


def test_a_failure_takes_back_only_the_problems_of_its_run(problems, monkeypatch):
    certify("--problem=t*")
    with monkeypatch.context() as patch:
        patch.setattr(Script, "act", lambda _, context: Noop().act(context))
        certify("--problem=two", expect=1)
    assert certify("--problem=one")["problems_left"] == ["two"]
    assert listed()[0] == "failed"
    certify("--problem=two")
    assert listed() == ("certified", {"memory": ("certified", [1])})


def test_problems_that_passed_before_an_edit_do_not_count(problems):
    certify("--problem=t*")
    edit(FOLDER, "nginx is down", "nginx has stopped", "problems/two.yaml")
    assert certify("--problem=one")["problems_left"] == ["three", "two"]


@pytest.mark.parametrize("why", ["installed", "read-only"])
def test_a_folder_that_must_not_change_has_its_certificate_in_the_state_directory(why, monkeypatch):
    record, access = certificates.record, os.access

    def elsewhere(*arguments):
        with monkeypatch.context() as patch:
            if why == "installed":
                patch.setattr(paths, "PACKAGE", Path.cwd())
            else:
                patch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
            return record(*arguments)

    monkeypatch.setattr(certificates, "record", elsewhere)
    assert Path(certify()["certificate"]).is_relative_to(paths.home())
    assert (FILE.exists(), listed()[0]) == (False, "certified")


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "[]", '{"format_version": 1, "certificates": [{}]}'])
def test_a_damaged_certificate_is_named_and_stops_only_certify(text, world):
    FILE.write_text(text)
    assert listed() == ("damaged", {})
    assert f"{FILE.name} is damaged" in command("list", FOLDER).stderr
    command("validate", FOLDER)
    with pytest.raises(InputError, match="delete it and certify again"):
        certify()
    assert world.count["setup"] == 0
