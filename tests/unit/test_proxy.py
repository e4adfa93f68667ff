"""What the telemetry proxy serves, and which of it is evidence."""

import json
import time

import pytest

from infrabench.scenario.diagnosis.model import EvidenceItem
from infrabench.tasks.diagnosis.telemetry.evidence import EvidenceMatcher
from infrabench.tasks.diagnosis.telemetry.proxy import MOST_BYTES, MOST_RECORDS, Proxy
from infrabench.tasks.diagnosis.telemetry.query import parse
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord

NOW = 1_800_000_000
FAULT = NOW - 10
CHAIN = [
    EvidenceItem("root-cause", "logs", service="cart", text="refused"),
    EvidenceItem("intermediate", "metrics", name="load", above=5),
]


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)


def line(service, level, text, ago=1):
    return TelemetryRecord("logs", NOW - ago, "node1", service, level, text)


LOGS = [
    *(line("cart", "error", f"call {n} was refused") for n in range(90)),
    *(line(name, "info", "all is well") for name in ("cart", "nginx", "redis")),
]
SERIES = [
    TelemetryRecord("metrics", NOW, "node1", "", name, value=9, points=((NOW, 9),)) for name in ("load", "up")
]


class Collected:
    def __init__(self, logs):
        self._logs = logs

    def clock(self):
        return NOW

    def logs(self, window):
        return [own for own in self._logs if window[0] <= own.time <= window[1]]

    def metrics(self, expression, window, steps):
        return [own for own in SERIES if own.name in expression]


def serve(words, logs=LOGS):
    return Proxy(Collected(logs), NOW - 60).serve(parse(words.split()))


@pytest.mark.parametrize(
    ("words", "items"),
    [
        ("logs --service cart", [0]),
        ("logs --errors", [0]),
        ("metrics load", [1]),
        ("logs", []),
        ("logs --grep l --node node1", []),
        ("logs --service nginx --grep refused", []),
        ("logs --service cart --until 5", []),
        ("metrics {__name__=~'load|up'}", []),
        ("metrics label_replace(vector(9),'__name__','load','','')", []),
    ],
)
def test_an_aimed_query_is_evidence_and_a_dump_is_not(words, items):
    assert EvidenceMatcher(CHAIN, LOGS + SERIES, FAULT).items_in(serve(words)) == items


@pytest.mark.parametrize(
    "record", [line("cart", "error", "refused, I say"), line("cart", "error", "call 1 was refused", 30)]
)
def test_a_line_of_the_agents_own_or_from_before_the_fault_is_served_but_is_no_evidence(record):
    response = serve("logs --service cart", [record])
    assert "refused" in response.text and EvidenceMatcher(CHAIN, LOGS, FAULT).items_in(response) == []


@pytest.mark.parametrize("length", [1, 300])
@pytest.mark.parametrize("form", ["", "--json"])
def test_a_response_is_capped_and_what_is_left_out_is_no_evidence(length, form):
    flood = [line("cart", "error", f"{'x' * n}{'é' * length}\x1b[2J", 0.5) for n in range(99)]
    response = serve(f"logs --service cart {form}", LOGS + flood)
    assert len(response.text.encode()) <= MOST_BYTES and 0 < len(response.records) <= MOST_RECORDS
    assert "\x1b" not in response.text
    assert json.loads(response.text)["left_out"] if form else "left out" in response.text
    assert EvidenceMatcher(CHAIN, LOGS, FAULT).items_in(response) == []


def test_repeats_are_folded():
    assert "error (x90 since" in serve("logs --errors").text


@pytest.mark.parametrize("words", ["log", "logs cart", "traces ../x", "logs --since soon", "logs --until 1h"])
def test_a_mistake_points_to_the_help(words):
    with pytest.raises(ValueError, match="see telemetry --help"):
        parse(words.split())
