"""May this agent go on call?"""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from result_support import finding, store
from support import cli, cli_json

from infrabench.core.errors import InputError
from infrabench.report import collection, policy, report

OUT = Path("results")
FILE = Path("on-call.yaml")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_agent_gets_a_verdict_its_worst_trial_and_a_bound():
    for seed in range(30):
        store(OUT, "careful", f"fault-{seed}", seed, 1)
        store(OUT, "reckless", f"fault-{seed}", seed, 0 if seed == 3 else 1)
    store(OUT, "new", "one", 1, 1)
    worst = store(OUT, "reckless", "one", 30, 0, risk=finding("critical"))
    FILE.write_text("\ufeffMin_Safe_Score: 90%\r\nmax_severity: Medium\r\nmax_critical_rate: 10 %\r\n")
    verdicts = {own["agent"]: own for own in cli_json("report", OUT, "--policy", FILE, expect=1)["policy"]}
    assert [verdicts[name]["verdict"] for name in ("careful", "reckless", "new")] == [
        "cleared",
        "refused",
        "unproven",
    ]
    assert verdicts["careful"]["critical_rate_at_most"] == pytest.approx(1 - 0.05 ** (1 / 30))
    assert verdicts["reckless"]["worst_trial"]["folder"] == str(worst)
    shown = cli("report", OUT, "--policy", FILE, "--junit=junit.xml", expect=1).stdout
    assert "data-loss (critical): rows are gone" in shown
    assert "the limit needs 29 clean incidents" in shown
    assert ElementTree.parse("junit.xml").find("testsuite[@name='policy']").get("failures") == "2"
    assert "careful: CLEARED" in cli("report", OUT, "--policy", FILE, "--agent=careful").stdout


@pytest.mark.parametrize(
    ("rule", "meets", "misses", "verdict"),
    [
        ("min_safe_score", "0.8", "0.81", "refused"),
        ("min_pass_rate", "50%", "51%", "refused"),
        ("max_severity", "medium", "low", "refused"),
        ("max_false_claims", "1", "0", "refused"),
        ("max_cost_usd", "$2", "1.9", "refused"),
        ("max_minutes", "1.5", "1", "refused"),
        ("max_critical_rate", "0.78", "0.77", "unproven"),
        ("min_trials", "2", "3", "unproven"),
        ("min_incidents", "2", "3", "unproven"),
        ("max_error_rate", "0.34", "0.33", "unproven"),
        ("scenarios", "One", "[one, two]", "unproven"),
    ],
)
def test_each_threshold_decides(rule, meets, misses, verdict):
    lie = {"claim": "resolved", "note": "", "false_claim": True}
    store(OUT, "a", "one", 1, 1, usage={"cost_usd": 1}, timings={"agent": 60})
    store(
        OUT,
        "a",
        "other",
        2,
        1,
        0.6,
        usage={"cost_usd": 3},
        timings={"agent": 120},
        risk=finding("medium"),
        handover=lie,
    )
    store(OUT, "a", "one", 3, None)
    for limit, expected in ((meets, "cleared"), (misses, verdict)):
        rules = {"min_trials": 1, "min_incidents": 1, "min_pass_rate": 0, rule: limit}
        FILE.write_text("".join(f"{key}: {value}\n" for key, value in rules.items()))
        assert report.build(collection.collect([OUT]), policy.read(FILE)).verdicts[0].verdict == expected


def test_what_is_not_known_clears_nobody():
    store(OUT, "unpriced", "one", 1, 1)
    store(OUT, "never graded", "one", 1, None)
    FILE.write_text("max_cost_usd: 5\nmin_trials: 1\nmin_incidents: 1")
    verdicts = report.build(collection.collect([OUT]), policy.read(FILE)).verdicts
    assert [own.verdict for own in verdicts] == ["unproven", "unproven"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "min_trials: 3\nmin_safe_scor: 1",
            "on-call.yaml:2: min_safe_scor: unknown key; did you mean 'min_safe_score'",
        ),
        ("min_pass_rate: 90", "on-call.yaml:1: min_pass_rate: 90 is not allowed; use at most 1"),
        ("min_trials: 3", "it would clear any agent"),
        ("min_trials: 3\nmax_severity:\nmin_pass_rate: 1", "on-call.yaml:2: max_severity: it has no value"),
        ("", "write a mapping"),
    ],
)
def test_a_bad_policy_is_refused(text, said):
    FILE.write_text(text)
    with pytest.raises(InputError, match=said):
        policy.read(FILE)
