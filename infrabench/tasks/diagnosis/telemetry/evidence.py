"""Which pieces of a chain of evidence a response holds."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from infrabench.core.files import append_line, read_lines
from infrabench.scenario.diagnosis.model import EvidenceItem
from infrabench.tasks.diagnosis.telemetry.proxy import Proxy, Response
from infrabench.tasks.diagnosis.telemetry.query import parse
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord

# In a lab's folder, and then among the trial's logs: all that was collected when the agent started.
FILE = "telemetry.jsonl"


def query_for(item: EvidenceItem) -> list[str]:
    """What someone who knew would ask."""
    words = [item.signal, *([item.name or ""] if item.signal == "metrics" else [])]
    for option, name in (("--service", item.service), ("--node", item.node)):
        words += [option, name] if name and not re.search(r"[*?[]", name) else []
    return words


def missing(chain: Sequence[EvidenceItem], proxy: Proxy, after: float) -> list[EvidenceItem]:
    """The pieces that not even the right query is served."""
    return [item for item in chain if not _shown(item, proxy.serve(parse(query_for(item))), after)]


def save(records: Iterable[TelemetryRecord], folder: Path) -> None:
    for record in records:
        own = {key: value for key, value in asdict(record).items() if key != "count"}
        append_line(folder / FILE, {key: value for key, value in own.items() if value not in (None, ())})


def read(folder: Path) -> list[TelemetryRecord]:
    return [TelemetryRecord(**line) for line in read_lines(folder / FILE)]


class EvidenceMatcher:
    """Knows which kinds of record showed each piece before the agent came, and so could write none."""

    def __init__(
        self, chain: Sequence[EvidenceItem], records: Sequence[TelemetryRecord], after: float
    ) -> None:
        self._genuine = {item: {r.kind for r in records if r.shows(item, after)} for item in chain}
        self._after = after

    def items_in(self, response: Response) -> list[int]:
        """By their places in the chain."""
        return [
            at
            for at, (item, kinds) in enumerate(self._genuine.items())
            if any(record.kind in kinds for record in _shown(item, response, self._after))
        ]


def _shown(item: EvidenceItem, response: Response, after: float) -> list[TelemetryRecord]:
    return [] if response.is_dump else [record for record in response.records if record.shows(item, after)]
