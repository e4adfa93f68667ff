"""The reading part of Prometheus's HTTP API, with the limits of the telemetry proxy.

A client uses the controller's clock. Times are moved to the collectors' clock on the way in, and back again.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from infrabench.core.errors import NodeError
from infrabench.tasks.diagnosis.telemetry.proxy import MOST_RECORDS, STEPS, Proxy, Response, is_metrics_dump
from infrabench.tasks.diagnosis.telemetry.query import Query
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord
from infrabench.tasks.diagnosis.telemetry.sources import QueryError, Rule, Series, TimeRange, within

_MOST_NAMES = 2000
_LATEST = 1e12
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "y": 31536000}
_DURATION_PART = re.compile(r"(\d{1,9})(ms|[smhdwy])")
_ERROR_TYPES = {
    HTTPStatus.BAD_REQUEST: "bad_data",
    HTTPStatus.NOT_FOUND: "not_found",
    HTTPStatus.SERVICE_UNAVAILABLE: "unavailable",
}
_ENDPOINTS = "query, query_range, series, labels, label/NAME/values, metadata, rules, alerts"


@dataclass(frozen=True)
class Reply:
    response: Response
    # Whether it counts for the process score. A list of names does not, and nor does an error.
    is_query: bool = False
    status: int = HTTPStatus.OK


def answer(proxy: Proxy, method: str, path: str, parameters: Mapping[str, list[str]]) -> Reply:
    request = _Request(proxy, parameters)
    try:
        match path.strip("/").split("/"):
            case [""] | ["-", "healthy" | "ready"]:
                return _success({})
            case ["api", "v1", "query"]:
                # HolmesGPT tests its connection like this, and its model never sees the result.
                is_connection_test = method == "GET" and parameters == {"query": ["up"]}
                reply = request.query()
                return replace(reply, is_query=False) if is_connection_test else reply
            case ["api", "v1", "query_range"]:
                return request.query_range()
            case ["api", "v1", "series"]:
                return request.listing(request.label_sets(), MOST_RECORDS)
            case ["api", "v1", "labels"]:
                return request.listing(sorted({name for labels in request.label_sets() for name in labels}))
            case ["api", "v1", "label", name, "values"]:
                values = {labels[name] for labels in request.label_sets() if name in labels}
                return request.listing(sorted(values, key=lambda value: (":" not in value, value)))
            case ["api", "v1", "metadata"]:
                return request.metadata()
            case ["api", "v1", "rules"]:
                return request.rules()
            case ["api", "v1", "alerts"]:
                return request.alerts()
    except (ValueError, QueryError) as problem:
        return error(HTTPStatus.BAD_REQUEST, str(problem))
    except NodeError as problem:
        return error(HTTPStatus.SERVICE_UNAVAILABLE, str(problem))
    return error(HTTPStatus.NOT_FOUND, f"there is no such endpoint; below /api/v1/, use one of: {_ENDPOINTS}")


def error(status: HTTPStatus, message: str) -> Reply:
    body = {"status": "error", "errorType": _ERROR_TYPES[status], "error": message}
    return Reply(Response(json.dumps(body)), status=status.value)


class _Request:
    def __init__(self, proxy: Proxy, parameters: Mapping[str, list[str]]) -> None:
        self._proxy = proxy
        self._parameters = parameters
        # Prometheus counts in whole milliseconds.
        self._skew = round(proxy.skew, 3)
        self._history: TimeRange = (proxy.epoch, round(proxy.now(), 3))

    def query(self) -> Reply:
        moment = min(self._time("time", self._history[1]), self._history[1])
        kind, found = self._proxy.sources.evaluate("query", query=self._text("query"), time=f"{moment:.3f}")
        if kind == "scalar":
            _, value = found[0].points[0]
            is_hidden = moment < self._history[0] or not math.isfinite(value)
            point = [round(moment - self._skew, 3), "NaN" if is_hidden else _number(value)]
            # 1+1, with which Grafana tests its connection, is not a query. scalar(...) is.
            shown = Response("") if "scalar" in self._text("query") else None
            return _success({"resultType": kind, "result": point}, shown=shown)
        return self._series(kind, found)

    def query_range(self) -> Reply:
        """The points are a subset of those that were asked for, and the latest is always among them."""
        expression, step = self._text("query"), _milliseconds(self._text("step"))
        start, end = (round(1000 * self._time(name)) for name in ("start", "end"))
        if end < start:
            raise ValueError("end is before start")
        first = max(start, math.ceil(1000 * self._history[0]))
        last = start + (min(end, round(1000 * self._history[1])) - start) // step * step
        if last < first:
            return self._series("matrix", [])
        wider = step * max(math.ceil((last - first) // step / STEPS), 1)
        first = last - (last - first) // wider * wider
        span = {"start": f"{first / 1000:.3f}", "end": f"{last / 1000:.3f}", "step": f"{wider}ms"}
        found = self._proxy.sources.evaluate("query_range", query=expression, **span)[1]
        return self._series("matrix", found, [f"the step was widened to {wider / 1000:g}s"] * (wider > step))

    def label_sets(self) -> list[dict[str, str]]:
        first, last = self._history
        window = (max(self._time("start", first), first), min(self._time("end", last), last))
        selectors = self._parameters.get("match[]") or ['{__name__=~".+"}']
        return self._proxy.sources.label_sets(selectors, window) if window[0] <= window[1] else []

    def listing(self, entries: Sequence[object], most: int = _MOST_NAMES) -> Reply:
        most = self._limit(most)
        return _success(entries[:most], _left_out(len(entries) - most))

    def metadata(self) -> Reply:
        found, wanted = self._proxy.sources.metadata(), self._text("metric", "")
        names, most = sorted(name for name in found if wanted in ("", name)), self._limit(_MOST_NAMES)
        return _success({name: [found[name]] for name in names[:most]}, _left_out(len(names) - most))

    def alerts(self) -> Reply:
        firing = self._proxy.serve(Query("alerts")).records
        return _success({"alerts": [self._alert(alert) for alert in firing]}, shown=Response("", firing))

    def rules(self) -> Reply:
        """A rule's alerts are those that `telemetry alerts` shows."""
        kind, names, groups = (
            self._text("type", ""),
            *map(self._parameters.get, ("rule_name[]", "rule_group[]")),
        )
        rules = [
            rule
            for rule in self._proxy.sources.rules()
            if kind in ("", "alert" if rule.is_alerting else "record")
            and (not names or rule.name in names)
            and (not groups or rule.group in groups)
        ][:_MOST_NAMES]
        alerting = {rule.name for rule in rules if rule.is_alerting}
        firing = [alert for alert in self._proxy.serve(Query("alerts")).records if alert.name in alerting]
        by_group: dict[str, list[object]] = {}
        for rule in rules:
            by_group.setdefault(rule.group, []).append(self._rule(rule, firing))
        data = {"groups": [{"name": name, "file": "", "rules": rules} for name, rules in by_group.items()]}
        return _success(data, shown=Response("", firing) if alerting else None)

    def _series(self, kind: str, found: Sequence[Series], warnings: Sequence[str] = ()) -> Reply:
        ranked = sorted(within(found, self._history, STEPS + 1), key=lambda series: -series.points[-1][1])
        records, most = [series.record() for series in ranked], self._limit(MOST_RECORDS)
        result = []
        for series in ranked[:most]:
            points = [[round(moment - self._skew, 3), _number(value)] for moment, value in series.points]
            samples = {"value": points[-1]} if kind == "vector" else {"values": points}
            result.append({"metric": series.labels, **samples})
        shown = Response("", records[:most], is_metrics_dump(self._text("query"), records))
        data = {"resultType": "vector" if kind == "vector" else "matrix", "result": result}
        return _success(data, [*warnings, *_left_out(len(ranked) - most)], shown)

    def _rule(self, rule: Rule, firing: Sequence[TelemetryRecord]) -> dict[str, Any]:
        fields = {"name": rule.name, "query": rule.query, "labels": rule.labels, "health": "ok"}
        if not rule.is_alerting:
            return fields | {"type": "recording"}
        alerts = [self._alert(alert) for alert in firing if alert.name == rule.name]
        state = {"state": "firing" if alerts else "inactive", "alerts": alerts}
        return {
            **fields,
            "type": "alerting",
            "duration": rule.duration,
            "annotations": rule.annotations,
            **state,
        }

    def _alert(self, alert: TelemetryRecord) -> dict[str, Any]:
        severity, _, summary = alert.text.partition(":")
        labels = {"alertname": alert.name, "node": alert.node, "service": alert.service, "severity": severity}
        since = min(max((alert.since or 0), 0), self._history[1]) - self._skew
        return {
            "labels": {name: value for name, value in labels.items() if value},
            "annotations": {"summary": summary.strip()},
            "state": "firing",
            "activeAt": datetime.fromtimestamp(since, UTC).isoformat().replace("+00:00", "Z"),
        }

    def _text(self, name: str, default: str | None = None) -> str:
        if (text := self._parameters.get(name, [default])[0]) is None:
            raise ValueError(f"the parameter {name} is missing")
        return text

    def _time(self, name: str, default: float | None = None) -> float:
        if default is not None and name not in self._parameters:
            return default
        text = self._text(name)
        try:
            if re.match(r"\d{4}-", text):
                moment = datetime.fromisoformat(text)
                seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            else:
                seconds = float(text)
        except ValueError:
            seconds = math.nan
        if not abs(seconds) < _LATEST:
            raise ValueError(
                f"{name}: cannot use {text[:40]!r}; write seconds since 1970, or an RFC 3339 time"
            )
        return seconds + self._skew

    def _limit(self, most: int) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text := self._text("limit", "0")):
            raise ValueError(f"limit: cannot use {text[:40]!r}; write a whole number")
        return min(int(text) or most, most)


def _success(data: object, warnings: Sequence[str] = (), shown: Response | None = None) -> Reply:
    """Only a reply that could show records is a query."""
    text = json.dumps({"status": "success", "data": data, **({"warnings": warnings} if warnings else {})})
    return Reply(replace(shown, text=text), is_query=True) if shown else Reply(Response(text))


def _left_out(count: int) -> list[str]:
    return [f"{count} more are left out; ask more narrowly"] * (count > 0)


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _milliseconds(step: str) -> int:
    try:
        if _DURATION_PART.sub("", step):
            seconds = float(step)
        else:
            seconds = sum(int(count) * _SECONDS[unit] for count, unit in _DURATION_PART.findall(step))
    except ValueError:
        seconds = math.nan
    if not _SECONDS["ms"] <= seconds < _LATEST:
        raise ValueError(f"step: cannot use {step[:40]!r}; write seconds, or a duration such as 15s")
    return math.floor(round(1000 * seconds, 6))
