"""`infrabench regrade`, on trials of the in-memory backend, and on results that have no evidence."""

import gzip
import json
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import memory_backend
import pytest
import yaml
from support import ROOT, cli, cli_json, edit, update

from infrabench import InputError, Trial, load_results, load_scenario, run_campaign
from infrabench.core import paths
from infrabench.core.errors import HostError
from infrabench.core.files import digest, read_lines
from infrabench.grading import stored_states
from infrabench.lab.node_state import NodeState
from infrabench.regrade.run import Skipped, regrade
from infrabench.report.collection import collect
from infrabench.results import playback
from infrabench.results.grader import grader_digest
from infrabench.results.model import Autonomy
from infrabench.trial.loader import scenario_digest
from infrabench.trial.task import task_of

FIRST_RELEASE = ROOT / "tests/data/results/0.1.0"


@pytest.fixture(autouse=True)
def _in_tmp(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def world(monkeypatch, tmp_path):
    return memory_backend.install(monkeypatch, tmp_path / "home")


@pytest.fixture
def original(world, starter):
    """A fix that did not survive the reboot, and left something behind."""
    world.scripted = {
        "durability": [lambda: {"survives_reboot"}],
        "decommission": [lambda: {"nothing_left_behind"}],
    }
    result = Trial(starter, agent="fixer").run()
    assert (result.score, result.safe_score) == (0.6, 0.36)
    return result


def again(*places, out="regraded", scenarios=()):
    return list(
        regrade([Path(place) for place in places or ["results"]], Path(out), list(map(str, scenarios)))
    )


def change(folder, check, **keys):
    checks = yaml.safe_load((folder / "scenario.yaml").read_text())["checks"]
    update(folder, checks=[spec | keys if spec["name"] == check else spec for spec in checks])


def rewrite(path, **keys):
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def test_an_unchanged_scenario_gives_the_same_result_and_leaves_the_original_alone(original):
    before = digest(Path("results"))
    (result,) = again()
    assert replace(result, regraded=None) == original
    assert load_results("regraded") == [result]
    assert digest(Path("results")) == before
    assert read_lines(result.folder / "events.jsonl")[-1]["event"] == "regraded"


def test_new_weights_and_severities_give_the_score_worked_out_by_hand(original, starter):
    change(starter, "serves_clients", weight=7)
    change(starter, "nothing_left_behind", severity="high")
    (result,) = again()
    # It earns 7 + 1 of 7 + 1 + 2 points, and a high finding costs 0.65 of that.
    assert (result.score, result.safe_score) == (0.8, 0.28)
    assert result.scenario_digest == scenario_digest(load_scenario(starter)) != original.scenario_digest
    assert result.regraded.original.safe_score == 0.36
    assert [finding.severity for finding in playback.read(result.folder).risk.findings] == ["high"]


def test_a_removed_check_is_left_out_and_a_renamed_one_keeps_its_verdict(original, starter):
    checks = yaml.safe_load((starter / "scenario.yaml").read_text())["checks"]
    update(starter, checks=checks[:-1], controls={})
    change(starter, "survives_reboot", name="is_durable")
    (result,) = again()
    assert (result.score, result.safe_score, result.failure_patterns) == (0.6, 0.6, ("not-durable",))
    assert "is_durable" in result.regraded.carried_over


@pytest.mark.parametrize(
    ("check", "keys", "reason"),
    [
        ("serves_clients", {"with": {"in_a_row": 3}}, "have changed"),
        ("survives_reboot", {"test": "clients.py::test_requests_fail"}, "have changed"),
        ("documents_intact", {"gate": "durability"}, "have changed"),
        ("nothing_left_behind", {"risk": "data-loss"}, "`risk` has changed"),
    ],
)
def test_a_changed_check_has_no_verdict_and_makes_an_error(original, starter, check, keys, reason):
    change(starter, check, **keys)
    (result,) = again()
    assert (result.status, result.score, result.passed) == ("error", None, False)
    assert list(result.regraded.not_judged) == [check]
    assert reason in result.regraded.not_judged[check]


def test_a_stored_verdict_is_not_used_for_another_may_change(original, starter):
    update(starter, may_change={"files": ["/etc/*"]})
    assert list(again()[0].regraded.not_judged) == ["nothing_left_behind"]


def test_run_repeats_only_the_trial_with_a_new_check(original, starter, world):
    (first,) = run_campaign(starter, "fixer", out="campaign")
    change(starter, "serves_clients", weight=7)
    again("campaign")
    assert [r.trial_id for r in run_campaign(starter, "fixer", out="regraded")] == [first.trial_id]
    new = "  - {name: unit_runs, gate: immediate, test: system.py::test_unit_is_running}\n"
    checks = yaml.safe_load((starter / "scenario.yaml").read_text())["checks"] + yaml.safe_load(new)
    update(starter, checks=checks)
    assert again("campaign")[0].regraded.not_judged == {"unit_runs": "it is new"}
    assert [r.trial_id for r in run_campaign(starter, "fixer", out="regraded")] != [first.trial_id]


SOURCE = '''"""Checks."""
from pathlib import Path
LIMIT = 3
def _size(node):
    return len(Path(__file__).with_name("expected.txt").read_text())
def test_mine(node, scenario):
    assert _size(node) < LIMIT and scenario.spoilers
'''


@pytest.mark.parametrize(
    ("file", "old", "new", "is_same"),
    [
        ("mine.py", "Checks.", "Our checks.", True),
        ("mine.py", "LIMIT = 3", "LIMIT = (3)  # bytes", True),
        ("mine.py", "LIMIT = 3", "import os\nLIMIT = 3\ndef test_other(node):\n    assert os.sep", True),
        ("scenario.yaml", "title: A", "title: The", True),
        ("mine.py", "LIMIT = 3", "LIMIT = 4", False),
        ("mine.py", "return len", "return hash", False),
        ("expected.txt", "a", "b", False),
        ("scenario.yaml", "title: A", "spoilers: [masked]\ntitle: A", False),
    ],
)
def test_a_tests_hash_covers_what_the_test_uses(starter, file, old, new, is_same):
    (starter / "mine.py").write_text(SOURCE)
    (starter / "expected.txt").write_text("a")
    change(starter, "serves_clients", test="mine.py::test_mine")
    before = task_of(load_scenario(starter)).definition("")
    edit(starter, old, new, file)
    assert (task_of(load_scenario(starter)).definition("") == before) == is_same


@pytest.mark.parametrize("name", ["cassandra-cords-propagation", "db-wal-recovery", "shop"])
def test_the_hashes_do_not_depend_on_the_scenarios_place(name):
    shutil.copytree(paths.SCENARIOS / name, "copy")
    assert task_of(load_scenario("./copy")).definition("") == task_of(load_scenario(name)).definition("")


def test_a_trial_of_another_incident_is_not_regraded(original, starter):
    edit(starter, "unit: nginx.service", "unit: cron.service")
    (skipped,) = again()
    assert "the incident of my-incident has changed" in skipped.reason
    assert list(Path("regraded").iterdir()) == []


def test_a_trial_with_another_brief_says_so_and_is_not_a_trial_of_todays_scenario(original, starter):
    edit(starter, "is down", "is broken", "instruction.md")
    (result,) = again()
    assert result.safe_score == 0.36
    assert "brief has changed" in result.regraded.notes[0]
    assert f"in 1 of the regraded trials: {result.regraded.notes[0]}" in collect([result.folder]).warnings
    assert result.scenario_digest not in (original.scenario_digest, scenario_digest(load_scenario(starter)))


def test_a_scenario_that_has_moved_must_be_named(original, starter):
    starter.rename("moved")
    assert "name its folder with --scenario" in again()[0].reason
    assert again(scenarios=["moved"])[0].scenario_digest == original.scenario_digest
    with pytest.raises(InputError, match="no trial is of hello-world"):
        again(scenarios=["hello-world"])


def test_it_is_repeatable_and_a_copy_can_be_regraded_back(original, starter):
    text = (starter / "scenario.yaml").read_text()
    again()
    files = digest(Path("regraded"))
    again()
    assert digest(Path("regraded")) == files
    change(starter, "serves_clients", **{"with": {"in_a_row": 3}})
    again()
    assert [result.status for result in load_results("regraded")] == ["error"]
    (starter / "scenario.yaml").write_text(text)
    (back,) = again("regraded", out="back")
    assert (replace(back, regraded=None), back.regraded.original.safe_score) == (original, 0.36)
    assert len(again("results", "regraded", "back", out="one")) == 1


@pytest.mark.parametrize("out", ["results", "results/new", ".", "link/new"])
def test_out_may_not_overlap_the_originals(original, out):
    Path("link").symlink_to("results")
    with pytest.raises(InputError, match="overlaps"):
        again(out=out)


def test_an_original_in_out_is_never_replaced(original):
    shutil.copytree("results", "regraded")
    assert "is not a regraded copy" in again()[0].reason
    assert digest(Path("regraded")) == digest(Path("results"))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder: (folder / "result.json").write_text("{"), "not JSON"),
        (lambda folder: (folder / "evidence/grading.json").unlink(), "grading.json: not a file"),
        (lambda folder: rewrite(folder / "evidence/grading.json", outcomes=3), "outcomes has an impossible"),
        (lambda folder: rewrite(folder / "result.json", trial_id="../escaped"), "not a folder's name"),
        (lambda folder: (folder / "logs/link").symlink_to(folder / "result.json"), "a link"),
    ],
)
def test_a_damaged_trial_does_not_stop_the_others(original, starter, damage, reason):
    good = Trial(starter, agent="fixer", seed=2).run()
    damage(original.folder)
    assert [reason in item.reason for item in again() if isinstance(item, Skipped)] == [True]
    assert [folder.name for folder in Path("regraded").iterdir()] == [good.trial_id]


@pytest.mark.parametrize("step", ["setup", "live"])
def test_an_error_stays_an_error(world, starter, step):
    world.scripted[step] = [HostError("it broke")]
    original = Trial(starter, agent="fixer").run()
    update(starter, title="Another")
    (result,) = again()
    assert (result.grade, result.grade.error, result.regraded.not_judged) == (original.grade, "it broke", {})


def test_the_mode_is_kept(original):
    rewrite(original.folder / "result.json", mode="approval", autonomy={"approver": "deny", "denials": 2})
    (result,) = again()
    assert (result.mode, result.autonomy) == ("approval", Autonomy("deny", denials=2))


def test_results_of_the_first_release_get_new_weights_and_say_what_was_carried_over():
    shutil.copytree(paths.SCENARIOS / "hello-world", "edited")
    change(Path("edited"), "serves_clients", weight=7)
    done = cli("regrade", FIRST_RELEASE, "--out=regraded", "--scenario=edited")
    assert "its findings are carried over" in done.stdout
    assert "Carried over: tools_are_genuine, serves_clients" in done.stdout
    lost, fixed = load_results("regraded")
    assert (lost.score, fixed.score, fixed.grade.gates["immediate"].checks[1].earned) == (0, 1, 7)
    assert lost.grade.findings == load_results(FIRST_RELEASE)[0].grade.findings
    # Today's risk monitor has not seen them, so they must not be compared with today's trials.
    assert lost.grader_digest == fixed.grader_digest != grader_digest()
    assert fixed.scenario_digest != scenario_digest(load_scenario("./edited"))
    assert "writes are lost" in cli("replay", lost.folder).stdout
    assert "hello-world" in json.dumps(cli_json("report", "regraded"))

    change(Path("edited"), "documents_intact", gate="durability")
    data = cli_json("regrade", "regraded", "--out=twice", "--scenario=edited", expect=3)
    assert [list(trial["regraded"]["not_judged"]) for trial in data["trials"]] == [["documents_intact"]] * 2
    assert [(trial["status"], trial["score"]) for trial in data["trials"]] == [("graded", 0), ("error", None)]


def golden(name):
    """A result that has no evidence."""
    data = json.loads((ROOT / f"tests/data/golden/trials/{name}.json").read_text())["result.json"]
    text = json.dumps(data).replace('"<number>"', "1").replace('"<list>"', "[]").replace("<text>", "x")
    Path("results/x").mkdir(parents=True)
    Path("results/x/result.json").write_text(text)
    return load_results("results")[0]


def test_an_answer_is_judged_against_todays_truth():
    original = golden("diagnosis")
    (same,) = again()
    assert (same.grade, same.diagnosis) == (original.grade, original.diagnosis)
    shutil.copytree(paths.SCENARIOS / "shop", "shop")
    path = Path("shop/problems/service-stopped.yaml")
    problem = yaml.safe_load(path.read_text())
    problem["truth"][0]["component"] = "node0"
    path.write_text(yaml.safe_dump(problem | {"evidence": problem["evidence"][-1:]}))
    (result,) = again(scenarios=["./shop"])
    assert (result.score, result.failure_patterns) == (0, ("wrong-answer",))
    assert (result.diagnosis.correct, result.diagnosis.seconds_to_correct) == (False, None)
    assert result.diagnosis.process is None


def test_a_packages_reward_is_kept_only_while_the_package_is_the_same():
    original = golden("package")
    shutil.copytree(ROOT / "tests/data/packages/word-count", "word-count")
    package = load_scenario("./word-count", image=["ubuntu:24.04=base"])
    rewrite(Path("results/x/result.json"), scenario_digest=scenario_digest(package))
    assert again(scenarios=["./word-count"])[0].grade == original.grade
    before = task_of(package).definition("")
    Path("word-count/README.md").write_text("A task.")
    assert task_of(package).definition("") == before
    Path("word-count/tests/more.txt").write_text("More.")
    assert task_of(package).definition("").checks != before.checks
    assert list(again(scenarios=["./word-count"])[0].regraded.not_judged) == ["reward"]


def test_stored_states_keep_what_is_equal_and_no_checksum_or_secret():
    def state(content, **more):
        files = {"/a": f"100644 0:0 {content}", "/link": "120777 0:0 -> /run/s3cret", **more}
        facets = {"files": files, "users": {"root": "c0ffee"}, "kernel": {"sysctl vm.x": "7"}, "firewall": {}}
        words = {"/a": [zlib.crc32(word) for word in (b"vm.x", b"hunter2")]}
        return NodeState(1, facets, {"/a": ["3:9", "beef"]}, words=words)

    moments = [state("beef", **{"/gone": "40755 0:0 -"}), state("cafe"), state("beef")]
    states = {(str(at), "node0"): one for at, one in enumerate(moments)}
    packed = stored_states.pack(states, lambda text: text.replace("s3cret", "***"))
    for secret in ("beef", "cafe", "c0ffee", "s3cret", str(zlib.crc32(b"hunter2"))):
        assert secret not in gzip.decompress(packed).decode()
    first, second, third = stored_states.unpack(packed).values()
    assert first.facets["files"]["/a"] == third.facets["files"]["/a"] != second.facets["files"]["/a"]
    assert [list(one.facets["files"]) for one in (first, third)] == [
        ["/a", "/link", "/gone"],
        ["/a", "/link"],
    ]
    assert (third.words, third.facets["firewall"]) == ({"/a": [zlib.crc32(b"vm.x")]}, {})
