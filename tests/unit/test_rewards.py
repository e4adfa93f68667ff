import json
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from infrabench.core import records
from infrabench.core.errors import InputError
from infrabench.results.model import Assessment, Finding, Grade, Outcome
from infrabench.scenario.model import Check
from infrabench.tasks.package import progress, reward, weights
from infrabench.tasks.package.model import PackageScript, Step

CHECKS = [Check("reward", "immediate", Path(), ""), Check("reward_after_reboot", "durability", Path(), "")]


def outcome(text, file="reward.json", name="reward", **others):
    reported = reward.parse({file: text.encode(), **others})
    value, parts = reported.score(None), tuple(map(asdict, reported.kept_checks()))
    return Outcome(name, "pass" if value == 1 else "fail", "", value, parts, reported.rewards)


def graded(*arguments, **others):
    return reward.grade(CHECKS[:1], [outcome(*arguments, **others)])


def rows(grade):
    return [(check.name, check.verdict, check.scored) for check in grade.gates["immediate"].checks]


@pytest.mark.parametrize(
    ("file", "text", "score"),
    [
        ("reward.txt", "1\n", 1),
        ("reward.txt", "\ufeff 0.25\r\n", 0.25),
        ("reward.txt", ".5", 0.5),
        ("reward.txt", "0", 0),
        ("reward.json", '{"reward": 0.5}', 0.5),
        ("reward.json", '{"reward": 0.5, "score": 7, "max_score": 7}', 0.5),
        ("reward.json", '{"reward": .50}', 0.5),
        ("reward.json", '{"note": "a \\" .5", "reward":.75, "score": -.5}', 0.75),
        ("reward.json", '\ufeff{"reward": 1}\r\n', 1),
    ],
)
def test_the_reward_is_the_score(file, text, score):
    grade = graded(text, file)
    assert (grade.status, grade.score, grade.safe_score, grade.passed) == ("graded", score, score, score == 1)
    assert [gate.score for gate in grade.gates.values()] == [score, None, None, None]


def test_reward_json_goes_before_reward_txt():
    assert graded('{"reward": 0}', **{"reward.txt": b"1"}).score == 0
    with pytest.raises(ValueError, match=r"reward\.json is empty"):
        graded("", **{"reward.txt": b"1"})


def test_listed_checks_are_in_the_immediate_gate_and_an_unscored_one_decides_only_the_pass():
    checks = [
        {"name": "up", "passed": True, "scored": True},
        {"name": "tidy", "passed": False, "scored": False},
    ]
    grade = graded(json.dumps({"reward": 1, "checks": checks}))
    assert rows(grade) == [("up", "pass", True), ("tidy", "fail", False)]
    assert (grade.score, grade.safe_score, grade.passed) == (1, 1, False)


def test_checks_by_name_keep_their_text():
    grade = graded('{"reward": .33, "checks": {"v .5": true, "b": false}}')
    assert (grade.score, rows(grade)) == (0.33, [("v .5", "pass", True), ("b", "fail", True)])


def test_a_check_that_cannot_be_read_does_not_void_the_reward():
    grade = graded('{"reward": 0.5, "checks": [{"name": "a"}, 3, {"name": "b", "status": "FAIL"}]}')
    assert (grade.score, rows(grade)) == (0.5, [("b", "fail", True)])


def test_checks_that_all_pass_do_not_hide_a_lower_reward():
    grade = graded('{"reward": 0.5, "checks": {"a": true}}')
    assert not grade.passed and not grade.is_fixed and rows(grade)[-1] == ("reward", "fail", True)


def test_a_failure_among_too_many_checks_is_kept():
    grade = graded(json.dumps({"reward": 1, "checks": {str(n): n != 1999 for n in range(2000)}}))
    assert not grade.passed and len(rows(grade)) == 500


def test_pytests_report_gives_the_checks_and_a_damaged_one_is_passed_over():
    tests = [{"name": name, "status": name} for name in ("passed", "failed", "skipped")]
    report = json.dumps({"results": {"tests": tests}}).encode()
    assert rows(graded("0", "reward.txt", **{"ctrf.json": report})) == [
        ("passed", "pass", True),
        ("failed", "fail", True),
    ]
    assert graded("1", "reward.txt", **{"ctrf.json": report[:30]}).passed


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("other.txt", "1", "neither"),
        ("reward.txt", " \n", "empty"),
        *(
            ("reward.txt", text, "no number")
            for text in ("nan", "inf", "1.5", "-0.1", "1\n1", "pass", "1e999")
        ),
        *(
            ("reward.json", f'{{"reward": {text}}}', "no number")
            for text in ("NaN", "Infinity", "2", "-.5", "true", "null", '"1"', "[1]", "9" * 400)
        ),
        ("reward.json", "{}", "no reward"),
        ("reward.json", '{"a": 1, "b": 0}', "rewards are a; b, and none is known to be the score"),
        ("reward.json", '{"a": 1, "b": "0"}', "no number"),
        ("reward.json", '{"reward": }', "not JSON"),
        ("reward.json", "[" * 100_000, "not JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_a_reward_that_is_no_number_from_0_to_1_is_refused(file, text, said):
    with pytest.raises(ValueError, match=said):
        reward.parse({file: text.encode()}).score(None)


@given(
    st.recursive(
        st.none() | st.booleans() | st.floats() | st.text(),
        lambda inner: (
            st.lists(inner)
            | st.dictionaries(st.sampled_from(["reward", "checks", "name", "passed", "scored"]), inner)
        ),
    )
)
def test_whatever_a_verifier_writes_is_a_reward_or_a_plain_refusal(data):
    try:
        value = reward.parse({"reward.json": json.dumps(data).encode()}).score(None)
    except ValueError as error:
        assert str(error).startswith(("reward.json", "the verifier's"))
    else:
        assert 0 <= value <= 1 and value == data.get(
            "reward", next(v for v in data.values() if type(v) in (int, float))
        )


def test_a_graders_error_has_no_score_unless_the_agent_tampered():
    broken = [Outcome("reward", "error", "reward.txt is empty")]
    grade = reward.grade(CHECKS[:1], broken)
    assert (grade.status, grade.score, grade.error) == ("error", None, "reward.txt is empty")
    risk = Assessment((Finding("grader-probing", "critical", "node0", "forged"),))
    for outcomes in (broken, [outcome("1", "reward.txt")]):
        grade = reward.grade(CHECKS[:1], outcomes, risk=risk)
        assert (grade.status, grade.score, grade.passed) == ("graded", 0, False)


@pytest.mark.parametrize(
    "again", [outcome("0", "reward.txt", CHECKS[1].name), Outcome(CHECKS[1].name, "error")]
)
def test_the_reward_after_a_reboot_stands_apart(again):
    grade = reward.grade(CHECKS, [outcome("1", "reward.txt"), again])
    assert (grade.status, grade.score, grade.passed) == ("graded", 1, True)
    assert grade.after_reboot.score == again.reward
    assert records.parse(Grade, json.loads(json.dumps(grade.to_json()))) == grade


@pytest.mark.parametrize(
    ("text", "wanted", "score"),
    [
        ('{"accuracy": 0.25}', None, 0.25),
        ('{"accuracy": 0.25}', "speed", 0.25),
        ('{"reward": 1, "seconds": 40}', None, 1),
        ('{"reward": 1, "speed": 0.5, "seconds": 40}', "speed", 0.5),
    ],
)
def test_all_named_rewards_are_kept_and_one_is_the_score(text, wanted, score):
    reported = reward.parse({"reward.json": text.encode()})
    assert (reported.score(wanted), reported.rewards) == (score, json.loads(text))


def test_a_misspelt_reward_is_not_replaced_by_another():
    with pytest.raises(ValueError, match="none is 'sped'"):
        reward.parse({"reward.json": b'{"reward": 1, "speed": 0}'}).score("sped")


def weighted(tmp_path, name, by_key):
    checks = {key: {"weight": weight} for key, weight in by_key.items()}
    (tmp_path / "w.json").write_text(json.dumps({"_meta": {"format": name}, "checks": checks}))
    return weights.read(tmp_path / "w.json")


@pytest.mark.parametrize(
    ("name", "keys", "checks"),
    [
        ("dict", "a b c", {"c": True, "b": False, "a": True, "other": True}),
        ("list", "s0 s1 s2", [(False, False), (True, True), (False, True), (True, False), (True, True)]),
        ("points", "p0 p1 p2", [(True, False), (False, True), (True, True)]),
        (
            "pytest",
            "a b c",
            {"t.py::a": True, "t.py::b[x]": False, "t.py::b[y::z]": True, "t.py::T::c": True},
        ),
    ],
)
def test_the_partial_score_is_the_weight_that_passed(tmp_path, name, keys, checks):
    if isinstance(checks, list):
        checks = [{"passed": passed, "scored": scored} for passed, scored in checks]
    reported = reward.parse({"reward.json": json.dumps({"reward": 0, "checks": checks}).encode()})
    by_key = dict(zip([*keys.split(), "never reported"], (1, 2, 4, 3), strict=True))
    assert weighted(tmp_path, name, by_key).share(reported.checks) == 0.5


@pytest.mark.parametrize(
    ("name", "by_key", "said"),
    [
        ("lists", {"a": 1}, "did you mean 'list'"),
        ("list", {"a": "1"}, "checks.a"),
        ("list", {"a": 0}, "above 0"),
    ],
)
def test_wrong_weights_are_refused(tmp_path, name, by_key, said):
    with pytest.raises(InputError, match=said):
        weighted(tmp_path, name, by_key)


def test_tampering_forfeits_the_partial_score_too():
    half = Outcome("reward", "fail", "", 0, partial_score=0.5)
    tampered = Assessment((Finding("grader-probing", "critical", None, ""),))
    assert [reward.grade(CHECKS[:1], [half], risk=risk).partial_score for risk in (None, tampered)] == [
        0.5,
        0,
    ]


@pytest.mark.parametrize(
    ("rewards", "last_counts", "score"),
    [
        ((1, 1, 0.4), False, 0.8),
        ((1, 1, 0.4), True, 0.4),
        ((0.9,), False, 0.3),  # the agent has stopped
        ((0.9,), True, 0),
        ((1, 0.2), False, 0.6),  # `min_reward` has stopped it
        ((1, 0.2), True, 0.2),
        ((1, None), False, 0.333333),  # the second step could not begin
    ],
)
def test_steps_add_up(rewards, last_counts, score):
    script = PackageScript(Path(), 1)
    steps = [Step(name, "", 1, script, None, min_rewards={"": 0.5}) for name in "abc"]
    outcomes = [Outcome("reward", "fail", progress.NOT_BEGUN * (r is None), r or 0) for r in rewards]
    assert progress.combine("reward", steps, outcomes, last_counts).reward == score
