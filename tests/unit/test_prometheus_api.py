"""The rules of the proxy's Prometheus API. tests/labs/test_diagnosis.py puts a real Prometheus behind it."""

import json
import time
from types import SimpleNamespace
from urllib.parse import parse_qs

import httpx2
import pytest

from infrabench.agents import prometheus_server
from infrabench.core.errors import NodeError
from infrabench.scenario.diagnosis.model import EvidenceItem
from infrabench.tasks.diagnosis.agent_commands import AgentCommands
from infrabench.tasks.diagnosis.telemetry.evidence import EvidenceMatcher
from infrabench.tasks.diagnosis.telemetry.proxy import Proxy
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord
from infrabench.tasks.diagnosis.telemetry.sources import Rule, Series, Sources

# The controller's clock. The collectors' clock is an hour ahead.
NOW, SKEW = 1_800_000_000, 3600
EPOCH, FAULT = NOW - 60, NOW - 10
CHAIN = [
    EvidenceItem("symptom", "alerts", name="Slow"),
    EvidenceItem("root-cause", "metrics", name="load", node="node1", above=5),
]
ALERT = TelemetryRecord("alerts", NOW + SKEW, "node1", "", "Slow", "page: it is slow", since=FAULT + SKEW)


class Collectors(Sources):
    """Every metric has always been 9 on node1, and 10 on 50 more nodes if the query says `everywhere`."""

    def clock(self):
        return NOW + SKEW

    def evaluate(self, endpoint, query, **when):
        if query == "down":
            raise NodeError("Prometheus does not answer")
        if query in ("1+1", "scalar(load)"):
            return "scalar", [Series({}, ((float(when["time"]), 2.0),))]
        if endpoint == "query_range":
            start, end = (round(1000 * float(when[key])) for key in ("start", "end"))
            times = [ms / 1000 for ms in range(start, end + 1, int(when["step"].removesuffix("ms")))]
        else:
            times = [float(when["time"]) - ago for ago in range(3600 if "[1h]" in query else 0, -1, -1)]
        values = {"node1": 9.0} | {f"other{n}": 10.0 for n in range(50 * ("everywhere" in query))}
        return "vector" if endpoint == "query" and len(times) == 1 else "matrix", [
            Series({"__name__": name, "node": node}, tuple((moment, value) for moment in times))
            for name in ("load", "up")
            if name in query
            for node, value in values.items()
        ]

    def label_sets(self, selectors, window):
        names = ["load", "node:up", *["only_at_boot"] * (window[0] < EPOCH + SKEW)]
        return [{"__name__": name, "node": "node1"} for name in names]

    def alerts(self, now):
        return [ALERT]

    def rules(self):
        return [Rule("all", name, name != "node:up", "x", 0, {}, {}) for name in ("Slow", "Quiet", "node:up")]


@pytest.fixture
def commands(monkeypatch, tmp_path):
    monkeypatch.setattr(time, "time", lambda: NOW)
    commands = AgentCommands(None, tmp_path)
    commands.proxy = Proxy(Collectors(""), EPOCH)
    load = TelemetryRecord("metrics", NOW + SKEW, "node1", "", "load", value=9)
    commands.matcher = EvidenceMatcher(CHAIN, [ALERT, load], FAULT + SKEW)
    commands.open()
    return commands


def ask(commands, request, method="GET"):
    path, _, query = request.partition("?")
    status, text = commands.handle_prometheus(method, f"/api/v1/{path}", parse_qs(query))
    return status, json.loads(text)


@pytest.mark.parametrize(
    ("request_", "counted"),
    [
        ("query?query=load", [[1]]),
        ("query?query=load[1h]", [[1]]),
        (f"query?query=load&time={NOW + 999}", [[1]]),
        (f"query_range?query=load&start={NOW - 3600}&end={NOW}&step=15s", [[1]]),
        (f"query?query=load&time={FAULT - 1}", [[]]),
        ("query?query=load or up", [[]]),
        ("query?query=label_replace(load)", [[]]),
        ("query?query=load everywhere", [[]]),
        ("query?query=scalar(load)", [[]]),
        ("alerts", [[0]]),
        ("rules", [[0]]),
        ("rules?rule_name[]=Quiet", [[]]),
        *(
            (free, [])
            for free in ("query?query=up", "query?query=1%2B1", "rules?type=record", "series", "labels")
        ),
    ],
)
def test_credit_follows_the_rules_of_the_telemetry_command(commands, request_, counted):
    assert ask(commands, request_)[0] == 200
    assert [query.items for query in commands.attempt.queries] == counted


def test_up_is_a_query_when_it_is_not_the_connection_test(commands):
    ask(commands, "query?query=up", "POST")
    assert len(commands.attempt.queries) == 1


@pytest.mark.parametrize(
    "request_",
    [
        "query?query=load[1h]",
        f"query_range?query=load&start=0&end={NOW + 3600}&step=1",
        "query_range?query=load&start=2027-01-15T07:00:00Z&end=2027-01-15T09:00:00%2B01:00&step=0.25",
    ],
)
def test_the_history_is_from_the_epoch_until_now_on_the_clients_clock(commands, request_):
    (series,) = ask(commands, request_)[1]["data"]["result"]
    times = [moment for moment, _ in series["values"]]
    assert EPOCH <= times[0] < EPOCH + 10 and 10 < len(times) <= 12
    assert series["values"][-1] == [NOW, "9"]


def test_nothing_from_the_boot_is_served(commands):
    for request in (f"query?time={EPOCH - 1}", f"query_range?start=0&end={EPOCH - 1}&step=1"):
        assert ask(commands, f"{request}&query=load")[1]["data"]["result"] == []
    assert ask(commands, "label/__name__/values?start=0")[1]["data"] == ["node:up", "load"]


def test_a_reply_says_what_is_left_out(commands):
    reply = ask(commands, "query?query=load everywhere")[1]
    assert (len(reply["data"]["result"]), reply["warnings"]) == (
        40,
        ["11 more are left out; ask more narrowly"],
    )


@pytest.mark.parametrize(
    ("request_", "status", "problem"),
    [
        ("query", 400, "query is missing"),
        ("query?query=load&time=soon", 400, "RFC 3339"),
        ("query?query=load&time=nan", 400, "RFC 3339"),
        ("query?query=load&limit=-1", 400, "whole number"),
        ("query_range?query=load&start=2&end=1&step=1", 400, "before start"),
        *((f"query_range?query=load&start=1&end=2&step={bad}", 400, "15s") for bad in ("0", "inf", "5x")),
        ("query?query=down", 503, "does not answer"),
        *((path, 404, "query_range") for path in ("targets", "status/config", "admin/tsdb/delete_series")),
    ],
)
def test_an_error_has_the_form_of_prometheus_and_is_not_a_query(commands, request_, status, problem):
    answered, reply = ask(commands, request_)
    assert (answered, reply["status"], commands.attempt.queries) == (status, "error", [])
    assert problem in reply["error"]


def test_nothing_counts_after_the_answer_and_nothing_is_served_after_the_window(commands):
    commands.attempt.answer = ("node1",)
    assert (ask(commands, "query?query=load")[0], commands.attempt.queries) == (200, [])
    commands.close()
    assert ask(commands, "query?query=load")[0] == 503


def test_the_server_takes_both_methods_and_only_its_token(commands):
    endpoint = SimpleNamespace(commands=("telemetry",))
    context = SimpleNamespace(endpoint=endpoint, ask_prometheus=commands.handle_prometheus)
    with (
        prometheus_server.serving_with_token(context, "127.0.0.1", "right") as variables,
        httpx2.Client(trust_env=False, timeout=60) as client,
    ):
        url, query = variables["PROMETHEUS_URL"], {"query": "load"}
        replies = [
            client.get(f"{url}api/v1/query", params=query),
            client.post(f"{url}/api/v1/query", data=query),
            client.get(url),
            client.get(url.replace("right", "wrong") + "api/v1/query", params=query),
            client.get(url.replace("right/", "api/v1/query"), params=query),
            client.get(f"{url}api/v1/query", params={"query": "x" * 20_000}),
        ]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 401, 401, 413]
    assert [query.items for query in commands.attempt.queries] == [[1], [1]]
