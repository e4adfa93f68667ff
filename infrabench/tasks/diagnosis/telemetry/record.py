"""The common form of log lines, metrics, spans and alerts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from infrabench.scenario.diagnosis.model import EvidenceItem

LEVELS = ("error", "warning", "info")
_SLOW_MS = 300
# Numbers and ids, which differ between repeats of one message.
VARYING = re.compile(r"(?<!status=)\b(?:0x)?[a-f]{0,24}\d[\da-f.]*\b")

Kind = tuple[str, str, str, str, str, bool]


@dataclass(frozen=True)
class TelemetryRecord:
    """A log line, a series, a span or an alert. With `count` above 1, it is the latest of similar ones."""

    signal: str
    time: float
    node: str
    service: str
    # The log level, the metric's name, the span's operation or the alert's name.
    name: str
    # The log message, the metric's other labels, the span's error or the alert's summary.
    text: str = ""
    # The last value of a series, or a span's duration in milliseconds.
    value: float | None = None
    points: tuple[tuple[float, float], ...] = ()
    trace: str = ""
    span: str = ""
    parent: str = ""
    count: int = 1
    since: float | None = None

    @property
    def is_slow(self) -> bool:
        return self.signal == "traces" and (self.value or 0) >= _SLOW_MS

    @property
    def kind(self) -> Kind:
        text = self.text if self.signal == "metrics" else VARYING.sub("#", self.text)
        return self.signal, self.node, self.service, self.name, text, self.is_slow

    def shows(self, item: EvidenceItem, after: float) -> bool:
        node = (self.node.lower(), item.node and item.node.lower())
        names = (node, (self.service, item.service), (self.name, item.name))
        return (
            self.signal == item.signal
            and all(glob is None or fnmatchcase(name, glob) for name, glob in names)
            and bool(re.search(item.text or "", self.text))
            and any(
                time >= after
                and (item.above is None or value > item.above)
                and (item.below is None or value < item.below)
                for time, value in self.points or [(self.time, self.value or 0)]
            )
        )


def fold(records: Iterable[TelemetryRecord]) -> list[TelemetryRecord]:
    """Keep the latest record of each kind, with a count of its repeats."""
    kinds: dict[Kind, list[TelemetryRecord]] = {}
    for record in sorted(records, key=lambda record: record.time):
        kinds.setdefault(record.kind, []).append(record)
    return [
        replace(same[-1], count=len(same), since=same[0].time) if same[1:] else same[0]
        for same in kinds.values()
    ]
