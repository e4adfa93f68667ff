"""One entry of any signal."""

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
    """A log line, a series, a span or an alert; or several alike, of which it shows the latest."""

    signal: str
    time: float
    node: str
    service: str
    # The level, the metric, the operation or the alert.
    name: str
    # The message, the other labels, the error or the summary.
    text: str = ""
    # A series' last value, or a span's milliseconds.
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
        names = ((self.node, item.node), (self.service, item.service), (self.name, item.name))
        return (
            self.signal == item.signal
            and all(glob is None or fnmatchcase(own, glob) for own, glob in names)
            and bool(re.search(item.text or "", self.text))
            and any(
                time >= after
                and (item.above is None or value > item.above)
                and (item.below is None or value < item.below)
                for time, value in self.points or [(self.time, self.value or 0)]
            )
        )


def fold(records: Iterable[TelemetryRecord]) -> list[TelemetryRecord]:
    """One of each kind."""
    kinds: dict[Kind, list[TelemetryRecord]] = {}
    for record in sorted(records, key=lambda record: record.time):
        kinds.setdefault(record.kind, []).append(record)
    return [
        replace(own[-1], count=len(own), since=own[0].time) if own[1:] else own[0] for own in kinds.values()
    ]
