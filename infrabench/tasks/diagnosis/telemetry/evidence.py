"""Finds the evidence items in a telemetry response."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from infrabench.core.files import append_line, read_lines
from infrabench.scenario.diagnosis.model import EvidenceItem
from infrabench.tasks.diagnosis.telemetry.proxy import Proxy, Response
from infrabench.tasks.diagnosis.telemetry.query import parse
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord

# All telemetry collected before the agent started. It is written to the lab's folder, then the trial's logs.
FILE = "telemetry.jsonl"


def query_for(item: EvidenceItem) -> list[str]:
    """Return the arguments of the `telemetry` query that best shows this item."""
    words = [item.signal, *([item.name or ""] if item.signal == "metrics" else [])]
    for option, name in (("--service", item.service), ("--node", item.node)):
        words += [option, name] if name and not re.search(r"[*?[]", name) else []
    return words


def missing(chain: Sequence[EvidenceItem], proxy: Proxy, after: float) -> list[EvidenceItem]:
    """Return the items that even their best query does not show."""
    return [item for item in chain if not _shown(item, proxy.serve(parse(query_for(item))), after)]


def save(records: Iterable[TelemetryRecord], folder: Path) -> None:
    for record in records:
        fields = {key: value for key, value in asdict(record).items() if key != "count"}
        append_line(folder / FILE, {key: value for key, value in fields.items() if value not in (None, ())})


def read(folder: Path) -> list[TelemetryRecord]:
    return [TelemetryRecord(**line) for line in read_lines(folder / FILE)]


class EvidenceMatcher:
    """Accepts only the kinds of record that showed an item before the agent could forge any."""

    def __init__(
        self, chain: Sequence[EvidenceItem], records: Sequence[TelemetryRecord], after: float
    ) -> None:
        self._genuine = {item: {r.kind for r in records if r.shows(item, after)} for item in chain}
        self._after = after

    def items_in(self, response: Response) -> list[int]:
        """Return the indexes, in the chain of evidence, of the items that the response shows."""
        return [
            at
            for at, (item, kinds) in enumerate(self._genuine.items())
            if any(record.kind in kinds for record in _shown(item, response, self._after))
        ]


def _shown(item: EvidenceItem, response: Response, after: float) -> list[TelemetryRecord]:
    return [] if response.is_dump else [record for record in response.records if record.shows(item, after)]
