"""The formulas of docs/diagnosis.md."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from infrabench.core import paths
from infrabench.results.diagnosis import Cause
from infrabench.scenario.options import TaskOptions
from infrabench.tasks.diagnosis import answer, process_score
from infrabench.trial.loader import load

LAB = load(paths.SCENARIOS / "shop", task_options=TaskOptions("localization", ("wrong-port:cart",)))
CART = Cause(("cart",), ("application",), ("misconfiguration",))
REDIS = Cause(("redis", "node1"), ("operating-system",), ("resource-exhaustion",))


def score(task, text, *truth):
    outcomes = answer.judge(task, answer.parse(task, [text], LAB.diagnosis), truth)
    return sum(1 if own.verdict == "pass" else own.reward for own in outcomes) / len(outcomes)


@pytest.mark.parametrize(
    ("task", "text", "truth", "expected"),
    [
        ("detection", "YES.", [CART], 1),
        ("detection", "yes", [], 0),
        ("detection", "No", [], 1),
        ("localization", '["Cart.service", "redis"]', [CART], 1),
        ("localization", "redis,cart", [CART], 1 / 2),
        ("localization", "redis redis-server cart", [CART], 1 / 2),
        ("localization", "cart redis nginx worker pricing payment", [CART], 1 / 2),
        ("localization", "node1-mgmt cart", [CART, REDIS], 1),
        ("localization", "cart", [CART, REDIS], 1 / 2),
        ("localization", "cart nginx redis", [CART, REDIS], 3 / 4),
        ("analysis", "{'system_level': 'Application', 'fault_type': 'Misconfiguration'}", [CART], 1),
        ("analysis", "config app", [CART], 1),
        ("analysis", "Operating System Network/Storage Issue", [REDIS], 1 / 2),
        ("analysis", "application resource-exhaustion", [CART, REDIS], 1 / 2),
    ],
)
def test_an_answer_earns_what_the_manual_says(task, text, truth, expected):
    assert score(task, text, *truth) == expected


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("detection", "yes no"),
        ("localization", ""),
        ("localization", "cart kart"),
        ("analysis", "application"),
    ],
)
def test_a_malformed_answer_is_told_its_form(task, text):
    with pytest.raises(ValueError, match="answer with: submit"):
        answer.parse(task, [text], LAB.diagnosis)


@given(st.permutations(list(LAB.diagnosis.components)), st.integers(1, 12))
def test_another_wrong_name_never_helps(names, count):
    if names[count] != "cart":
        longer, shorter = (score("localization", " ".join(names[:n]), CART) for n in (count + 1, count))
        assert longer <= shorter


def asked(*items):
    return [process_score.CountedQuery(at, shown) for at, shown in enumerate(items)]


def test_queries_after_the_chain_is_complete_cost_nothing():
    chain = LAB.diagnosis.chain
    assert process_score.compute(chain, asked([0], [1, 2], *[[]] * 50)).score == 1
    assert process_score.compute(chain, asked([0], [2], [], [])).precision == 0.5


def test_misses_lower_the_process_score_and_repeats_do_not_raise_it():
    chain = LAB.diagnosis.chain
    aimed = process_score.compute(chain, asked([0], [], [1, 2]))
    assert (aimed.coverage, aimed.steps_to_root_cause) == (1, 3)
    assert aimed.score == pytest.approx((2 / 3) ** 0.5)
    assert process_score.compute(chain, asked([0], [], *[[0]] * 50, [1, 2])).score == aimed.score
    assert process_score.compute(chain, asked(*[[]] * 97, [0], [1], [2])).score < 0.2


@pytest.mark.parametrize(
    ("given", "queries", "guess", "seconds"),
    [("cart", [], True, 4), ("cart", [[0]], True, 4), ("cart", [[1]], False, 4), ("redis", [], False, None)],
)
def test_only_a_right_answer_has_a_time_and_without_evidence_it_is_a_guess(given, queries, guess, seconds):
    found = process_score.diagnosis_result(LAB, process_score.Attempt(asked(*queries), (given,), 4), 0)
    assert (found.guess, found.seconds_to_correct) == (guess, seconds)
