"""Which pieces of a chain of evidence a response holds."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from infrabench.core.files import append_line, read_lines
from infrabench.scenario.diagnosis.model import Piece
from infrabench.telemetry.proxy import Proxy, Response
from infrabench.telemetry.query import parse
from infrabench.telemetry.record import Record

# In a lab's folder, and then among the trial's logs: all that was collected when the agent started.
FILE = "telemetry.jsonl"


def query_for(piece: Piece) -> list[str]:
    """What someone who knew would ask."""
    words = [piece.signal, *([piece.name or ""] if piece.signal == "metrics" else [])]
    for option, name in (("--service", piece.service), ("--node", piece.node)):
        words += [option, name] if name and not re.search(r"[*?[]", name) else []
    return words


def missing(chain: Sequence[Piece], proxy: Proxy, after: float) -> list[Piece]:
    """The pieces that not even the right query is served."""
    return [piece for piece in chain if not _shown(piece, proxy.serve(parse(query_for(piece))), after)]


def save(records: Iterable[Record], folder: Path) -> None:
    for record in records:
        own = {key: value for key, value in asdict(record).items() if key != "count"}
        append_line(folder / FILE, {key: value for key, value in own.items() if value not in (None, ())})


def read(folder: Path) -> list[Record]:
    return [Record(**line) for line in read_lines(folder / FILE)]


class Witness:
    """Knows which kinds of record showed each piece before the agent came, and so could write none."""

    def __init__(self, chain: Sequence[Piece], records: Sequence[Record], after: float) -> None:
        self._genuine = {piece: {r.kind for r in records if r.shows(piece, after)} for piece in chain}
        self._after = after

    def pieces_in(self, response: Response) -> list[int]:
        """By their places in the chain."""
        return [
            at
            for at, (piece, kinds) in enumerate(self._genuine.items())
            if any(record.kind in kinds for record in _shown(piece, response, self._after))
        ]


def _shown(piece: Piece, response: Response, after: float) -> list[Record]:
    return [] if response.is_dump else [record for record in response.records if record.shows(piece, after)]
