"""Queries the collectors of the `telemetry` role. The agent is root there, so no answer is trusted."""

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from http.client import HTTPConnection, HTTPException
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
_LONGEST_TEXT, _LONGEST_NAME = 400, 100
_PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_STANDARD_LABELS = ("__name__", "node", "service", "instance", "job")
# PostgreSQL gives its log level only in the message, and systemd logs a failure as a notice.
_FAILURE = re.compile(r"\b(?:ERROR|FATAL|PANIC|\w+Error):|Failed with result|Main process exited")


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
        records = []
        with _as_node_errors("Prometheus"):
            for series in self._prometheus("query_range", query=expression, **span)["result"]:
                labels = series["metric"]
                values = [(float(t), float(v)) for t, v in series["values"][-steps - 1 :]]
                if points := tuple(
                    (t, v) for t, v in values if window[0] - 1 < t < window[1] + 1 and math.isfinite(v)
                ):
                    text = ",".join(f"{key}={labels[key]}" for key in labels if key not in _STANDARD_LABELS)
                    name, (moment, value) = labels.get("__name__", ""), points[-1]
                    records.append(_record("metrics", moment, labels, name, text, value=value, points=points))
        return records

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
        answer = json.loads(self._get("Prometheus", f"/api/v1/{path}?{urlencode(query)}"))
        if answer["status"] != "success":
            raise NodeError(f"Prometheus says: {shorten(answer['error'], _LONGEST_TEXT)}")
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
