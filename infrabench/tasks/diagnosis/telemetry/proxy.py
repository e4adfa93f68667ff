"""Answers telemetry queries, and limits the size of each answer."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from infrabench.core.host_names import find_node
from infrabench.core.text import printable
from infrabench.tasks.diagnosis.telemetry.query import Query
from infrabench.tasks.diagnosis.telemetry.record import LEVELS, TelemetryRecord, fold
from infrabench.tasks.diagnosis.telemetry.sources import Sources, TimeRange

MOST_RECORDS, MOST_BYTES = 40, 8000
STEPS = 11
_MOST_TRACES = 150
# A query is a dump if it names no service, and returns more than this share of all kinds of record.
_DUMP_SHARE = 0.75
# PromQL functions that can invent a series, or give a series the name of another.
_INVENTS = re.compile(
    r"label_replace|label_join|count_values|vector|absent|group_left|group_right", re.IGNORECASE
)


@dataclass(frozen=True)
class Response:
    text: str
    records: Sequence[TelemetryRecord] = ()
    # A dump is served like any other response, but does not count as evidence.
    is_dump: bool = False


class Proxy:
    """Serves nothing from before `epoch` (on the controller's clock), which hides the lab's boot."""

    def __init__(self, sources: Sources, epoch: float) -> None:
        self.sources = sources
        self.skew = sources.clock() - time.time()
        # On the collectors' clock, which is `skew` seconds ahead of the controller's.
        self.epoch = epoch + self.skew

    def now(self) -> float:
        """Return the time on the collectors' clock."""
        return time.time() + self.skew

    def serve(self, query: Query) -> Response:
        if query.signal == "metrics" and not query.subject:
            names = [name for name in self.sources.metric_names() if (query.grep or "") in name]
            return Response(_names(sorted(names, key=lambda name: (":" not in name, name))))
        now = self.now()
        window = (max(now - query.since, self.epoch), now - query.until)
        found = self._fetch(query, window) if window[0] < window[1] else []
        kept = [record for record in found if _passes(record, query)]
        if query.signal == "traces" and query.subject:
            return _respond(query, window, sorted(kept, key=lambda span: span.time), False)
        if query.signal in ("logs", "traces"):
            kept = fold(kept)
            is_dump = not query.service and len(kept) > _DUMP_SHARE * len(fold(found))
        else:
            is_dump = query.signal == "metrics" and is_metrics_dump(query.subject or "", kept)
        return _respond(query, window, sorted(kept, key=_rank), is_dump)

    def everything(self) -> list[TelemetryRecord]:
        window = (self.epoch, self.now())
        return [
            *self.sources.alerts(window[1]),
            *self.sources.logs(window),
            *self.sources.spans(None, window, 2000),
            *self.sources.metrics('{__name__=~".+", __name__!~"scrape_.*|ALERTS.*"}', window, 120),
        ]

    def _fetch(self, query: Query, window: TimeRange) -> list[TelemetryRecord]:
        match query.signal:
            case "alerts":
                return self.sources.alerts(self.now())
            case "logs":
                return self.sources.logs(window)
            case "metrics":
                return self.sources.metrics(query.subject or "", window, STEPS)
            case _ if query.subject:
                return self.sources.trace(query.subject)
        return self.sources.spans(query.service, window, _MOST_TRACES)


def is_metrics_dump(expression: str, records: Sequence[TelemetryRecord]) -> bool:
    return len({record.name for record in records}) > 1 or bool(_INVENTS.search(expression))


def _passes(record: TelemetryRecord, query: Query) -> bool:
    if record.signal == "logs" and LEVELS.index(record.name) > LEVELS.index(
        "error" if query.errors else query.level
    ):
        return False
    if record.signal == "traces" and (
        (query.errors and not record.text) or (record.value or 0) < query.slower
    ):
        return False
    return (
        query.service in (None, record.service)
        and (query.node is None or bool(find_node(query.node, [record.node])))
        and (query.grep or "").lower() in f"{record.name} {record.text}".lower()
    )


def _rank(record: TelemetryRecord) -> tuple[float, float]:
    """The sort key. If not all records fit in the response, those with the lowest key are served."""
    if record.signal == "logs":
        return LEVELS.index(record.name), -record.time
    return not (record.signal == "traces" and record.text), -(record.value or 0)


def _respond(query: Query, window: TimeRange, records: Sequence[TelemetryRecord], is_dump: bool) -> Response:
    lines: list[str] = []
    bytes_left = MOST_BYTES - 300  # leave space for the first and the last line
    for record in records[:MOST_RECORDS]:
        line = _as_json(record) if query.json else printable(_as_text(record))
        if (bytes_left := bytes_left - len(line.encode()) - 2) < 0:
            break
        lines.append(line)
    served, left_out = records[: len(lines)], len(records) - len(lines)
    if query.json:
        return Response(f'{{"left_out": {left_out}, "records": [{", ".join(lines)}]}}', served, is_dump)
    when = (
        f"at {_clock(window[1])}"
        if query.signal == "alerts"
        else f"from {_clock(window[0])} to {_clock(window[1])}"
    )
    more = [f"{left_out} more are left out; ask more narrowly"] * bool(left_out)
    return Response(
        "\n".join([f"{query.signal} {when} UTC: {len(records) or 'none'}", *lines, *more]), served, is_dump
    )


def _names(names: Sequence[str]) -> str:
    text = printable("\n".join(names)).encode()
    if len(text) <= MOST_BYTES:
        return text.decode() or "no metric has such a name"
    return text[: MOST_BYTES - 100].rpartition(b"\n")[0].decode() + "\nmore are left out; use --grep"


def _as_json(record: TelemetryRecord) -> str:
    fields = {key: value for key, value in asdict(record).items() if key not in ("signal", "points")}
    values = {"values": [float(f"{value:.4g}") for _, value in record.points]} if record.points else {}
    return json.dumps({key: value for key, value in fields.items() if value not in (None, "")} | values)


def _as_text(record: TelemetryRecord) -> str:
    where = " ".join(filter(None, (record.node, record.service)))
    repeats = f" (x{record.count} since {_clock(record.since)})" if record.count > 1 and record.since else ""
    match record.signal:
        case "alerts":
            return f"{record.name} {where} since {_clock(record.since or 0)}, {record.text}"
        case "logs":
            return f"{_clock(record.time)} {where} {record.name}{repeats}: {record.text}"
        case "metrics":
            values = " ".join(f"{value:.4g}" for _, value in record.points)
            span = f"{_clock(record.points[0][0])}-{_clock(record.time)}"
            return f"{' '.join(filter(None, (record.name, where, record.text)))} [{span}]: {values}"
    failure = f" error: {record.text}" * bool(record.text)
    span = f"{record.name} {record.value:g} ms{repeats} trace={record.trace}"
    return f"{_clock(record.time)} {where} {span}{failure}"


def _clock(moment: float) -> str:
    return time.strftime("%H:%M:%S", time.gmtime(moment % 86400))
