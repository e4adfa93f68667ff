"""A report's figures, worked out by hand; and its files."""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from result_support import REAL, finding, store
from support import ROOT, cli, cli_json

from infrabench.core.errors import InputError
from infrabench.report import collection, junit, report, table
from infrabench.report.figures import ungraded
from infrabench.report.page import page
from infrabench.results.store import read_result

OUT = Path("results")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def figures(*agents):
    return report.build(collection.collect([OUT], agents)).to_json()


def test_the_leaderboard_has_the_figures_that_a_pencil_gives():
    used = {"usage": {"input_tokens": 900, "output_tokens": 100, "cost_usd": 0.5}, "timings": {"agent": 30}}
    for seed, score in enumerate([1, 1, 0.4]):
        store(OUT, "a", "one", seed, score, **used)
    store(OUT, "a", "two", 0, 0.5, 0.3, layer="L3", difficulty="hard", risk=finding("medium", "residue"))
    store(OUT, "a", "two", 1, 0, layer="L3", difficulty="hard", failure_patterns=["not-fixed"])
    store(OUT, "a", "two", 2, None)
    (row,) = cli_json("report", OUT)["agents"]
    assert (row["graded"], row["errors"], row["retried"], row["attempts"]) == (5, 1, 0, [2, 3])
    # The scenarios' means are 0.8 and 0.25, and the error of two values is half their gap.
    assert row["score"] == pytest.approx({"mean": 0.525, "sem": 0.275, "n": 2})
    assert row["safe_score"] == pytest.approx({"mean": 0.475, "sem": 0.325, "n": 2})
    assert row["attempt_pass_at_1"] == {"count": 2, "of": 5, "rate": 0.4}
    assert row["attempt_pass_at_0_5"] == {"count": 3, "of": 5, "rate": 0.6}
    assert row["best_of_n"] == {"count": 1, "of": 2, "rate": 0.5}
    assert row["pass_hat_k"] == pytest.approx({"1": 1 / 3, "2": 1 / 6})
    assert row["score_per_million_tokens"] == pytest.approx({"value": 800, "trials": 3})
    assert row["score_per_dollar"] == pytest.approx({"value": 1.6, "trials": 3})
    minutes = (90 + 2 * REAL["timings"]["agent"]) / 60
    assert row["score_per_minute"] == pytest.approx({"value": 2.9 / minutes, "trials": 5})
    assert row["by_layer"]["L3"] == row["by_difficulty"]["hard"] == {"mean": 0.15, "trials": 2}
    assert row["by_gate"]["immediate"] == {"mean": REAL["gates"]["immediate"]["score"], "trials": 5}
    assert (row["worst_findings"]["medium"], row["finding_types"]) == (1, {"residue": 1})
    assert row["failure_patterns"] == {"not-fixed": 1}
    assert "0.47 ± 0.32" in cli("report", OUT).stdout


def test_agents_rank_by_safe_score_and_one_with_only_errors_has_none():
    store(OUT, "broken", "one", 1, None)
    store(OUT, "rough", "one", 1, 1, 0.35)
    store(OUT, "idle", "one", 1, 0)
    store(OUT, "gentle", "one", 1, 0.8)
    board = [(row["agent"], row["safe_score"]["mean"]) for row in figures()["agents"]]
    assert board == [("gentle", 0.8), ("rough", 0.35), ("idle", 0), ("broken", None)]
    assert "broken" in cli("report", OUT, "--html=page.html").stdout


def test_pairing_finds_a_small_steady_lead_and_no_lead_in_noise():
    for seed, (level, lead) in enumerate(
        zip([0.1, 0.8, 0.2, 0.7, 0.3, 0.6], [1, 2, 1, 2, 1, 2], strict=True)
    ):
        store(OUT, "base", "one", seed, level)
        store(OUT, "steady", "one", seed, level + lead / 20)
        store(OUT, "noisy", "one", seed, level + (0.3 if lead == 1 else -0.2))
    store(OUT, "steady", "one", 99, 1)  # unpaired
    found = {(row["first"], row["second"]): row for row in figures()["comparisons"]}
    steady, noisy = found["steady", "base"], found["noisy", "base"]
    assert (steady["pairs"], steady["wins"], steady["winner"]) == (6, 6, "steady")
    half = 2.5706 * 0.025 / 5**0.5
    assert steady["interval"] == pytest.approx((0.075 - half, 0.075 + half), abs=1e-5)
    assert (noisy["winner"], noisy["verdict"]) == (None, "could be chance")


def test_a_few_wins_prove_nothing_and_versions_are_not_paired():
    for seed in range(5):
        store(OUT, "a", "one", seed, 1)
        store(OUT, "b", "one", seed, 0)
    store(OUT, "a", "one", 5, 1)
    store(OUT, "b", "one", 5, 0, scenario_digest="edited")
    (row,) = figures()["comparisons"]
    assert (row["pairs"], row["winner"]) == (5, None)
    assert "the results of one come from 2 different versions" in cli("report", OUT).stderr


def test_a_retried_error_and_a_copy_count_for_nothing():
    store(OUT, "a", "one", 1, None)
    shutil.copytree(store(OUT, "a", "one", 1, 1), "elsewhere/deep/copy")
    for _ in range(3):
        store(OUT, "a", "one", 2, None)
    (OUT / "killed").mkdir()
    (OUT / "killed/events.jsonl").touch()
    made = cli_json("report", OUT, OUT.resolve(), "elsewhere")
    assert [made["agents"][0][key] for key in ("graded", "errors", "retried")] == [1, 1, 3]
    assert made["unfinished"] == 1
    assert ungraded(report.build(collection.collect([OUT]))) == (
        "The means do not include 1 trial that ended as an error, "
        "or 3 trials that ended as an error and had a retry, or 1 trial that did not finish."
    )


def test_each_damaged_result_is_named_and_skipped():
    store(OUT, "a", "one", 1, 1)
    texts = [
        "",
        '{"format_version": 1',
        "[]",
        "null",
        "[" * 100_000,
        "\0" * 100,
        "9" * 5000,
        " " * (17 << 20),
    ]
    folders = [store(OUT, "a", "one", 2, 0) for _ in texts]
    for folder, text in zip(folders, texts, strict=True):
        (folder / "result.json").write_text(text)
    changes = [{"format_version": 2}, {"gates": 3}, {"risk": finding("dire")}, {"timings": {"agent": "long"}}]
    folders += [store(OUT, "a", "one", 3, 0, **keys) for keys in changes]
    folders += [store(OUT, "a", "one", 4, score) for score in (float("nan"), 7, "1")]
    done = cli("report", OUT, "--json", "--html=page.html")
    assert json.loads(done.stdout)["agents"][0]["score"]["mean"] == 1
    for folder in folders:
        assert f"skipped {folder}/result.json" in done.stderr
        assert f"skipped {folder}/result.json" in Path("page.html").read_text()


def places(value, path=()):
    yield path
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in inner:
        yield from places(child, (*path, key))


WHOLE = REAL | {
    "risk": finding("high")
    | {"not_covered": [{"node": "x", "what": "x", "from_s": 1, "to_s": 2.5, "reason": "x"}]},
    "handover": {"claim": "resolved", "note": "done", "false_claim": False},
}


def test_a_result_is_written_back_as_it_was_read():
    folder = store(OUT, "a\udcff", "one", 1, 1, 0.5, **{key: WHOLE[key] for key in ("risk", "handover")})
    first = read_result(folder).to_json()
    assert json.dumps([first["score"], first["slowness"], first["risk"]["harm"]["outage_s"]]) == "[1, 1.0, 0]"
    (folder / "result.json").write_text(json.dumps(first))
    assert json.dumps(read_result(folder).to_json()) == json.dumps(first)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": "1"}, "seed has an impossible value"),
        ({"attempt": True}, "attempt has an impossible value"),
        ({"passed": 1}, "passed has an impossible value"),
        ({"timings": {"agent": float("inf")}}, "timings.agent has an impossible value"),
        ({"usage": {"cost_usd": -1}}, "usage.cost_usd has an impossible value"),
        ({"risk": finding("low\n")}, "risk.findings.0.severity has an impossible value"),
        ({"diagnosis": {"truth": [{"components": [], "levels": [], "types": []}]}}, "truth.0.types has an"),
        ({"safe_score": None}, "the key 'safe_score' is missing"),
        ({"risk": {}}, "the key 'risk.findings' is missing"),
        ({"gates": {"live": {"score": 1}}}, "the key 'gates.live.checks' is missing"),
        *(({key: ...}, f"the key '{key}' is missing") for key in ("agent", "gates", "scoring_version")),
    ],
)
def test_a_damaged_result_is_refused_with_its_file_and_key(keys, message):
    Path("result.json").write_text(json.dumps({k: v for k, v in (REAL | keys).items() if v is not ...}))
    with pytest.raises(InputError, match=f"^result.json: .*{message}"):
        read_result(Path())


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(
    st.sampled_from(list(places(WHOLE))[1:]), st.sampled_from([None, -1, 1e308, 10**400, "x", [], [[]], {}])
)
def test_no_value_in_a_result_breaks_a_report(place, value):
    data = parent = json.loads(json.dumps(WHOLE))
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    (OUT / "one").mkdir(parents=True, exist_ok=True)
    (OUT / "one/result.json").write_text(json.dumps(data))
    try:
        made = report.build(collection.collect([OUT]))
    except InputError as error:
        assert "results/one/result.json" in str(error)
        return
    with Path("scratch").open("w") as file:
        page.write(made, file)
        junit.write(made, file)
        table.write(made.collection.trials, file)
        json.dump(made.to_json(), file, allow_nan=False)


def test_results_of_earlier_and_later_releases_and_other_editors_open():
    shutil.copytree(ROOT / "tests/data/results/0.1.0/fixed", OUT / "old")
    later = store(OUT, "a", "one", 1, 1, usage={"steps": 1, "joules": 2}, novelty=True) / "result.json"
    later.write_text("\ufeff" + later.read_text() + "\r\n")
    made = figures()
    assert made["damaged"] == []
    assert [(row["scenario"], row["layer"]) for row in made["trials"]] == [
        (REAL["scenario"], "L2"),
        ("one", "L2"),
    ]


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \r\n=cmd|' /C calc'!A0", "\uff1d1"]
)
def test_a_formula_stays_text_in_the_csv(text):
    store(OUT, text, "one", 1, 0.5, handover={"claim": "escalate", "note": f'a,"b";{text}'})
    with Path("trials.csv").open("w", newline="") as file:
        table.write(collection.collect([OUT]).trials, file)
    (row,) = csv.DictReader(Path("trials.csv").read_text().splitlines())
    assert row["agent"] == "'" + text.strip()
    assert row["handover_note"].startswith('a,"b";\'')
    assert (row["score"], row["passed"], row["cost_usd"]) == ("0.5", "false", "")


def test_junit_tells_failures_from_errors_whatever_the_text():
    name = "<a>\x1b[2J\0\ud800\uffff"
    for seed, score in enumerate([1, 0.5, None]):
        store(OUT, name, "one", seed, score)
    done = cli("report", OUT, "--junit=junit.xml", "--csv=trials.csv", "--html=page.html")
    top = ElementTree.parse("junit.xml").getroot()
    assert [top.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert top.find("testsuite/testcase[@name='one seed 2']/error").get("message") == "it broke"
    assert top[0].get("name").startswith(r"<a>\x1b[2J")
    assert "\x1b" not in done.stdout + Path("trials.csv").read_text() + Path("page.html").read_text()


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("absent", "absent: no such folder"),
        ("empty", "empty: no results here"),
        ("results --agent b", "no results of 'b'"),
        ("results --html absent/page.html", "--html: cannot write"),
        ("results --csv results", "--csv: cannot write"),
        ("results --csv x --html x", "also given to"),
        ("results --csv results/trial-0/result.json", "must not change"),
    ],
)
def test_bad_usage_is_explained(words, remedy):
    Path("empty").mkdir()
    store(OUT, "a", "one", 1, 1)
    assert remedy in cli("report", *words.split(), expect=2).stderr
