"""Queries the collectors of the `telemetry` role. The agent is root there, so no answer is trusted."""

import json
import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from http.client import HTTPConnection, HTTPException
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from infrabench.core import pace
from infrabench.core.errors import NodeError
from infrabench.core.text import shorten
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord

TimeRange = tuple[float, float]

_PORTS = {"Prometheus": 9090, "Alertmanager": 9093, "Jaeger": 16686}
_ANSWER_S = 15
_MOST_BYTES, _LOG_BYTES = 32 << 20, 8 << 20
_LONGEST_TEXT, _LONGEST_NAME, _LONGEST_RULE = 400, 100, 2000
_MOST_LABELS = 30
_PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_STANDARD_LABELS = ("__name__", "node", "service", "instance", "job")
# PostgreSQL gives its log level only in the message, and systemd logs a failure as a notice.
_FAILURE = re.compile(r"\b(?:ERROR|FATAL|PANIC|\w+Error):|Failed with result|Main process exited")


class QueryError(NodeError):
    """Prometheus works, but it has refused the query."""


@dataclass(frozen=True)
class Series:
    labels: Mapping[str, str]
    points: tuple[tuple[float, float], ...]

    def record(self) -> TelemetryRecord:
        labels, (moment, value) = self.labels, self.points[-1]
        text = ",".join(f"{key}={labels[key]}" for key in labels if key not in _STANDARD_LABELS)
        name = labels.get("__name__", "")
        return _record("metrics", moment, labels, name, text, value=value, points=self.points)


@dataclass(frozen=True)
class Rule:
    group: str
    name: str
    is_alerting: bool
    query: str
    duration: int
    labels: Mapping[str, str]
    annotations: Mapping[str, str]


def within(found: Iterable[Series], window: TimeRange, most_points: int) -> Iterator[Series]:
    """Keep the finite values in the window. If there are too many, keep every nth, ending with the last."""
    for series in found:
        if points := [(t, v) for t, v in series.points if window[0] <= t <= window[1] and math.isfinite(v)]:
            every = math.ceil(len(points) / most_points)
            yield Series(series.labels, tuple(points[::-every][::-1]))


class Sources:
    def __init__(self, address: str) -> None:
        self._address = address

    def clock(self) -> float:
        with _as_node_errors("Prometheus"):
            return float(self._prometheus("query", query="time()")["result"][1])

    def logs(self, window: TimeRange) -> list[TelemetryRecord]:
        records = []
        with _as_node_errors("the log collector"):
            content = self._get("Prometheus", "/user/all.jsonl", {"Range": f"bytes=-{_LOG_BYTES}"})
        for line in content.splitlines():
            with suppress(*_PARSE_ERRORS):
                entry = json.loads(line)
                if window[0] <= (moment := datetime.fromisoformat(entry["time"]).timestamp()) <= window[1]:
                    failed = entry["priority"] < 4 or _FAILURE.search(entry["message"][:_LONGEST_TEXT])
                    level = "error" if failed else "warning" if entry["priority"] == 4 else "info"
                    records.append(_record("logs", moment, entry, level, entry["message"]))
        return records

    def metric_names(self) -> list[str]:
        with _as_node_errors("Prometheus"):
            return [shorten(name, _LONGEST_NAME) for name in self._prometheus("label/__name__/values")]

    def metrics(self, expression: str, window: TimeRange, steps: int) -> list[TelemetryRecord]:
        """Return the series of a PromQL query. The last point is at the end of the window."""
        step = max(math.ceil((window[1] - window[0]) / steps), 1)
        start = window[1] - (window[1] - window[0]) // step * step
        span = {"start": f"{start:.3f}", "end": f"{window[1]:.3f}", "step": step}
        found = self.evaluate("query_range", query=expression, **span)[1]
        return [series.record() for series in within(found, (window[0] - 1, window[1] + 1), steps + 1)]

    def evaluate(self, endpoint: str, **query: object) -> tuple[str, list[Series]]:
        """Return the type of a PromQL query's result, and its series. A scalar is a series without labels."""
        with _as_node_errors("Prometheus"):
            data = self._prometheus(endpoint, **query)
            kind, result = str(data["resultType"]), data["result"]
            if kind == "string":
                raise QueryError("the result is a string; ask for numbers")
            return kind, [
                Series(
                    _labels(series["metric"]),
                    tuple((float(t), float(v)) for t, v in series.get("values") or [series["value"]]),
                )
                for series in ([{"metric": {}, "value": result}] if kind == "scalar" else result)
            ]

    def label_sets(self, selectors: Sequence[str], window: TimeRange) -> list[dict[str, str]]:
        """Return the labels of the series that match any of the selectors."""
        query = {"match[]": selectors, "start": f"{window[0]:.3f}", "end": f"{window[1]:.3f}"}
        with _as_node_errors("Prometheus"):
            return [_labels(labels) for labels in self._prometheus("series", **query)]

    def metadata(self) -> dict[str, dict[str, str]]:
        """Return the type, help text and unit of each metric."""
        with _as_node_errors("Prometheus"):
            found = self._prometheus("metadata").items()
            return {shorten(name, _LONGEST_NAME): _labels(entries[0]) for name, entries in found}

    def rules(self) -> list[Rule]:
        with _as_node_errors("Prometheus"):
            return [
                Rule(
                    shorten(group["name"], _LONGEST_NAME),
                    shorten(rule["name"], _LONGEST_NAME),
                    is_alerting=rule["type"] == "alerting",
                    query=shorten(rule["query"], _LONGEST_RULE),
                    duration=int(rule.get("duration", 0)),
                    labels=_labels(rule.get("labels", {})),
                    annotations=_labels(rule.get("annotations", {})),
                )
                for group in self._prometheus("rules")["groups"]
                for rule in group["rules"]
            ]

    def spans(self, service: str | None, window: TimeRange, most_traces: int) -> list[TelemetryRecord]:
        """Return the spans of the latest traces through `service`. None means each service."""
        span = {"start": int(window[0] * 1e6), "end": int(window[1] * 1e6), "limit": most_traces}
        with _as_node_errors("Jaeger"):
            traces = {
                trace["traceID"]: trace
                for name in ([service] if service else self._jaeger("services")[:50])
                for trace in self._jaeger(f"traces?{urlencode({'service': name, **span})}")
            }
            return [
                item
                for trace in traces.values()
                for item in _spans(trace)
                if window[0] <= item.time <= window[1]
            ]

    def trace(self, identifier: str) -> list[TelemetryRecord]:
        with _as_node_errors("Jaeger"):
            return [span for trace in self._jaeger(f"traces/{identifier}") for span in _spans(trace)]

    def alerts(self, now: float) -> list[TelemetryRecord]:
        records = []
        with _as_node_errors("Alertmanager"):
            for alert in json.loads(self._get("Alertmanager", "/api/v2/alerts")):
                labels, since = alert["labels"], datetime.fromisoformat(alert["startsAt"]).timestamp()
                text = f"{labels.get('severity', '')}: {alert['annotations'].get('summary', '')}"
                records.append(_record("alerts", now, labels, labels["alertname"], text, since=since))
        return records

    def _prometheus(self, path: str, **query: object) -> Any:
        answer = json.loads(self._get("Prometheus", f"/api/v1/{path}?{urlencode(query, doseq=True)}"))
        if answer["status"] != "success":
            raise QueryError(f"Prometheus says: {shorten(answer['error'], _LONGEST_TEXT)}")
        return answer["data"]

    def _jaeger(self, path: str) -> Any:
        return json.loads(self._get("Jaeger", f"/api/{path}"))["data"] or []

    def _get(self, program: str, path: str, headers: Mapping[str, str] | None = None) -> bytes:
        seconds = _ANSWER_S * pace.slowness()
        deadline, content = time.monotonic() + seconds, bytearray()
        with closing(HTTPConnection(self._address, _PORTS[program], timeout=seconds)) as link:
            link.request("GET", path, headers=headers or {})
            response = link.getresponse()
            while block := response.read1(1 << 20):
                content += block
                if len(content) > _MOST_BYTES or time.monotonic() > deadline:
                    raise NodeError(f"{program} has too much to say; ask more narrowly")
        return bytes(content)


@contextmanager
def _as_node_errors(program: str) -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException) as error:
        raise NodeError(f"{program} does not answer: {shorten(str(error), _LONGEST_TEXT)}") from None
    except _PARSE_ERRORS:
        raise NodeError(f"the answer of {program} cannot be read") from None


def _labels(labels: Mapping[str, str]) -> dict[str, str]:
    kept = islice(labels.items(), _MOST_LABELS)
    return {shorten(name, _LONGEST_NAME): shorten(str(value), _LONGEST_TEXT) for name, value in kept}


def _record(
    signal: str, moment: float, labels: Mapping[str, Any], name: str, text: str, **more: Any
) -> TelemetryRecord:
    names = (str(labels.get("node", "")), str(labels.get("service", "")), name)
    node, service, name = (shorten(" ".join(word.split()), _LONGEST_NAME) for word in names)
    return TelemetryRecord(
        signal, moment, node, service, name, shorten(" ".join(text.split()), _LONGEST_TEXT), **more
    )


def _spans(trace: Any) -> Iterator[TelemetryRecord]:
    for span in trace["spans"]:
        tags = {tag["key"]: tag["value"] for tag in span["tags"]}
        labels = {
            "node": tags.get("host.name", ""),
            "service": trace["processes"][span["processID"]]["serviceName"],
        }
        failure = tags.get("error.message") or tags.get("otel.status_description") or "failed"
        parents = [reference["spanID"] for reference in span["references"] or ()]
        yield _record(
            signal="traces",
            moment=int(span["startTime"]) / 1e6,
            labels=labels,
            name=span["operationName"],
            text=str(failure) if tags.get("error") else "",
            value=round(int(span["duration"]) / 1000, 1),
            trace=str(span["traceID"])[:32],
            span=str(span["spanID"])[:16],
            parent=str(parents[0])[:16] if parents else "",
        )
