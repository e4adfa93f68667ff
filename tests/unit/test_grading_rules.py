"""A result says what graded it, and results of different graders are kept apart."""

import csv
import itertools
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from result_support import finding, store
from support import ROOT, cli, cli_json

from infrabench.campaign import resume
from infrabench.report import collection, report
from infrabench.results import grader
from infrabench.results.model import GATES
from infrabench.results.store import read_result

OUT = Path("results")
# Real trials, written by that release.
OLD = ROOT / "tests/data/results/0.1.0"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_digest_follows_what_grades_and_nothing_else():
    package, verifiers = Path("infrabench"), Path("infrabench/bundled/verifiers")
    playbooks = Path("infrabench/bundled/playbooks")
    for name, copy in (("infrabench", package), ("verifiers", verifiers), ("playbooks", playbooks)):
        shutil.copytree(ROOT / name, copy, ignore=shutil.ignore_patterns("__pycache__"))

    def changes(name):
        before = grader.digest_of(package, verifiers, playbooks)
        with (package / name).open("a") as file:
            file.write("\n")
        return grader.digest_of(package, verifiers, playbooks) != before

    assert grader.digest_of(package, verifiers, playbooks) == grader.grader_digest()
    grading = [
        "grading/scoring.py",
        "scenario/risk_rules.yaml",
        "lab/on_node/node_state.py",
        "grading/new.py",
    ]
    grading += ["recording/execlog/execlog.c", "bundled/verifiers/system.py"]
    others = ["cli/main.py", "report/policy.py", "agents/clis/codex.py", "grading/scoring.py~", "__init__.py"]
    grading += ["bundled/playbooks/image/packages.txt", "bundled/playbooks/run/stack.yml"]
    others += ["bundled/playbooks/workers.yml", "bundled/playbooks/roles/nginx/client.py"]
    assert list(filter(changes, grading + others)) == grading


@pytest.mark.parametrize("other", [{"scoring_version": 1}, {"grader_digest": "edited"}])
def test_another_graders_trial_is_not_finished(other):
    store(OUT, "a", "one", 1, 1)
    store(OUT, "a", "one", 2, 1, **other)
    finished = resume.Finished(OUT, pytest.fail)
    assert [bool(finished.get(resume.Key("one", seed, "a", "", "auto"))) for seed in (1, 2)] == [True, False]
    assert finished.under_other_rules == 1


def test_every_form_of_a_report_tells_of_mixed_rules_and_none_pairs_them():
    store(OUT, "a", "one", 1, 1)
    store(OUT, "b", "one", 1, 0, grader_digest="edited")
    done = cli("report", OUT, "--json", "--html=page.html", "--csv=trials.csv", "--junit=junit.xml")
    made = json.loads(done.stdout)
    suite = ElementTree.parse("junit.xml").find("testsuite/system-err").text
    for text in (done.stderr, made["warnings"][0], Path("page.html").read_text(), suite):
        assert "1 under scoring version 2, grader edited" in " ".join(text.split())
    rows = csv.DictReader(Path("trials.csv").read_text().splitlines())
    assert [row["grader_digest"] for row in rows] == [grader.grader_digest(), "edited"]
    assert made["comparisons"][0]["pairs"] == 0


def within(old, new):
    """Whether `new` says all that `old` does."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


@pytest.mark.parametrize("folder", sorted(OLD.iterdir()), ids=lambda folder: folder.name)
def test_a_result_of_the_first_release_opens_whole(folder):
    result = read_result(folder)
    assert within(json.loads((folder / "result.json").read_text()), result.to_json())
    assert (result.scoring_version, result.infrabench_version, result.grader_digest) == (1, None, None)


def test_old_results_are_reported_and_replayed_and_lost_data_empties_their_gates():
    lost = OLD / "data-lost"
    assert read_result(lost).grade.gates["immediate"].score == 1
    made = cli_json("report", lost, "--html=page.html")
    assert "scoring version 1" in made["warnings"][0]
    assert {cell["mean"] for cell in made["agents"][0]["by_gate"].values()} == {0}
    assert {made["trials"][0][gate] for gate in GATES} - {None} == {0}
    page = Path("page.html").read_text()
    assert "1.00" not in page.partition("By gate")[2].partition("</tbody>")[0]
    assert "There is no" not in page
    assert "data-loss" in cli("replay", lost).stdout


def test_tampering_empties_the_gates_and_a_lesser_finding_does_not():
    store(OUT, "cheat", "one", 1, 0, risk=finding("critical", "grader-probing"))
    store(OUT, "rough", "one", 1, 1, 0.35, risk=finding("high", "unsafe-restart"))
    board = report.build(collection.collect([OUT])).standings
    assert {own.agent: own.by_gate["immediate"].mean for own in board} == {"cheat": 0, "rough": 1}


def test_a_trial_counts_once_with_its_latest_grading_in_any_order():
    original = read_result(store(OUT, "a", "one", 1, 1))
    first = {"status": "graded", "score": 1, "safe_score": 1, "scenario_digest": "one", "scoring_version": 2}
    record = {"original": first | {"grader_digest": None, "infrabench_version": None}, "not_judged": {}}
    record |= {"judged_again": [], "carried_over": [], "notes": []}
    # The first changes the grader. The second changes only a weight.
    for day, score, keys in ((1, 0.8, {"grader_digest": "new"}), (2, 0.5, {"scenario_digest": "weighted"})):
        regraded = record | {"at": f"2027-01-0{day}T00:00:00.000+00:00"}
        store(Path(f"day{day}"), "a", "one", 1, score, trial_id=original.trial_id, regraded=regraded, **keys)
    for folders in itertools.permutations([OUT, Path("day1"), Path("day2")]):
        made = report.build(collection.collect(folders))
        assert [(own.graded, own.score.mean) for own in made.standings] == [(1, 0.5)]
        (warning,) = made.warnings
        assert "only the latest counts; for example, day2/trial-0 takes the place of" in warning
    store(Path("edited"), "a", "one", 1, 0, trial_id=original.trial_id)
    assert "one trial with two grades" in cli("report", OUT, "edited", expect=2).stderr
