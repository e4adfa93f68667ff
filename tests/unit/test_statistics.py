"""Against printed tables, worked examples and brute force."""

import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from infrabench.report import statistics


def test_students_sleep_data_gives_the_textbook_interval():
    gains = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]  # Student (1908), the paired differences
    figure = statistics.mean(gains)
    assert (figure.mean, figure.sem, figure.n) == pytest.approx((1.58, 0.3889587, 10))
    assert statistics.interval(figure) == pytest.approx((0.7001142, 2.4598858))


@pytest.mark.parametrize(("n", "t"), [(2, 12.706), (3, 4.303), (6, 2.571), (31, 2.042)])
def test_intervals_follow_the_t_table(n, t):
    assert statistics.interval(statistics.Mean(0, 1, n)) == pytest.approx((-t, t), abs=5e-4)


def test_one_value_has_no_error_and_none_has_no_mean():
    assert statistics.mean([0.5]) == statistics.Mean(0.5, None, 1)
    assert statistics.interval(statistics.mean([0.5])) is None
    assert statistics.mean([]).mean is None


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.data())
def test_pass_hat_k_is_the_share_of_all_draws(outcomes, data):
    k = data.draw(st.integers(1, len(outcomes)))
    draws = list(itertools.combinations(outcomes, k))
    assert statistics.all_pass(sum(outcomes), len(outcomes), k) == pytest.approx(
        sum(map(all, draws)) / len(draws)
    )


@given(st.integers(1, 200), st.data(), st.sampled_from([0.9, 0.95, 0.99]))
def test_at_the_upper_bound_so_few_events_are_just_unlikely_enough(trials, data, confidence):
    events = data.draw(st.integers(0, trials - 1))
    rate = statistics.upper_rate(events, trials, confidence)
    chance = sum(math.comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(events + 1))
    assert chance == pytest.approx(1 - confidence)


def test_59_clean_trials_bound_a_rate_at_five_percent():
    assert statistics.trials_for(0, 0.05) == 59
    assert statistics.upper_rate(0, 59) < 0.05 < statistics.upper_rate(0, 58)
    assert statistics.upper_rate(3, 3) == statistics.upper_rate(0, 0) == 1
