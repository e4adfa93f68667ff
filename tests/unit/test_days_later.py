"""Which jobs the durability gate runs, and in which order."""

from datetime import UTC, datetime

import pytest

from infrabench.tasks.mitigation.days_later import Run, in_steps, runs_of

MONDAY_NOON = datetime(2026, 6, 1, 12, tzinfo=UTC).timestamp()
DAY = 24 * 60


def minutes(days=7, utc_offset_s=0, **when):
    job = {"command": "job", "is_stock": False} | when
    listing = {"now": MONDAY_NOON, "utc_offset_s": utc_offset_s, "jobs": [job]}
    return [run.minute for run in runs_of("node0", listing, days)]


@pytest.mark.parametrize(
    ("cron", "due"),
    [
        ("0 13 * * *", [60 + day * DAY for day in range(7)]),
        ("0 12 * * sun", [6 * DAY]),
        ("@weekly", [5 * DAY + 720]),
        ("*/5 * * * *", [5, 5 + 6 * DAY]),
        ("0 0 15 * *", []),
        ("@reboot", []),
        ("61 * * * *", []),
    ],
)
def test_a_cron_line_is_due_when_cron_would_run_it(cron, due):
    assert minutes(cron=cron) == due


def test_cron_goes_by_the_nodes_time_zone():
    assert minutes(days=1, utc_offset_s=3600, cron="0 14 * * *") == [60]


def test_a_timer_runs_only_within_the_days():
    assert minutes(due_s=[120, 8 * 86400]) == [2]
    assert minutes(days=1, cron="* * * * *") == [1]


def test_jobs_on_different_nodes_keep_their_order():
    runs = [Run(3, "a", "third"), Run(2, "b", "second"), Run(1, "a", "first"), Run(4, "a", "fourth")]
    assert in_steps(runs) == [{"a": ["first"]}, {"b": ["second"]}, {"a": ["third", "fourth"]}]


def test_stock_jobs_run_side_by_side_but_never_past_a_job_of_the_site():
    stock = [Run(1, "a", "s1", True), Run(2, "b", "s2", True), Run(4, "a", "s3", True)]
    assert in_steps([*stock, Run(3, "b", "site")]) == [
        {"a": ["s1"], "b": ["s2"]},
        {"b": ["site"]},
        {"a": ["s3"]},
    ]
