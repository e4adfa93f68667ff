"""Hints and the debrief follow the seed's variant, and are shown only to those who ask."""

import pytest
from result_support import store
from support import cli, update

from infrabench.core.errors import InputError
from infrabench.report.collection import collect
from infrabench.scenario import catalog
from infrabench.trial.loader import load, validate

STOP = {"kind": "service-down", "node": "node0", "unit": "nginx.service"}


@pytest.mark.parametrize("name", ["hello-world", "etcd-ca-rotation", "patroni-vanishing-orders"])
def test_show_spoils_only_when_asked(name):
    scenario = load(catalog.locate(name))
    secrets = [
        *scenario.controls,
        *(check.name for check in scenario.graded),
        *(s.url for s in scenario.sources),
    ]
    plain, spoiled = (cli("scenario", "show", name, *flags).stdout for flags in ((), ("--spoilers",)))
    assert scenario.brief.splitlines()[0] in plain
    assert [secret for secret in secrets if secret in plain] == []
    assert [secret for secret in secrets if secret not in spoiled] == []
    assert ("Hint 1" in plain, "Hint 1" in spoiled) == (False, True)


def test_an_item_with_a_condition_belongs_to_some_variants(starter):
    masked = {"if": {"cause": "masked"}}
    hints = [
        "always",
        masked | {"text": "is ${cause}"},
        {"if": {"cause": ["disabled", "masked"]}, "text": "both"},
    ]
    update(starter, hints=hints, faults=[STOP, STOP | masked | {"unit": "cron.service"}])
    seen = {
        (s.variant["cause"], s.hints, len(s.faults)) for s in (load(starter, seed=n) for n in range(1, 9))
    }
    assert seen == {("disabled", ("always", "both"), 1), ("masked", ("always", "is masked", "both"), 2)}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"faults": [STOP | {"if": {"caus": "masked"}}]}, "did you mean 'cause'"),
        ({"faults": [STOP | {"if": {"cause": "maskd"}}]}, "did you mean 'masked'"),
        ({"backdrop": [STOP | {"schedule": {"every_s": 5}}]}, "give a shorter duration_s"),
        ({"backdrop": [STOP | {"schedule": {"after_s": 5}, "days_ago": 2}]}, "keep one of the two"),
        ({"faults": [STOP | {"days_ago": 0}]}, "days_ago"),
        ({"days_later": 32}, "31"),
        ({"sources": [{"title": "A report", "url": "javascript:x"}]}, "http"),
    ],
)
def test_a_mistake_is_refused_with_its_place(starter, keys, message):
    update(starter, **keys)
    with pytest.raises(InputError, match=r"scenario\.yaml:\d+") as refusal:
        validate(starter)
    assert message in str(refusal.value)


def test_a_fault_cannot_repeat_before_it_has_ended():
    words = ["fault", "inject", "hello-world", "cpu-hog", "node0", "--for=9", "--every=5"]
    assert "give a shorter --for" in cli(*words, expect=2).stderr


def test_a_report_keeps_trials_with_hints_apart(tmp_path):
    store(tmp_path, "mine", "hello-world", 1, 0)
    store(tmp_path, "mine", "hello-world", 2, 1, hints=3)
    trials = collect([tmp_path]).trials
    assert {trial.label: trial.result.score for trial in trials} == {"mine": 0, "mine with hints": 1}
