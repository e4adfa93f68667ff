"""`faults.jsonl`: when each fault was injected and healed."""

from dataclasses import dataclass
from pathlib import Path

from infrabench.core.files import append_line, read_lines

_FILE = "faults.jsonl"


@dataclass(frozen=True)
class FaultEvent:
    time: float
    # "injected" or "healed".
    what: str
    kind: str
    node: str

    def add_to(self, folder: Path) -> None:
        append_line(folder / _FILE, vars(self))


def read(folder: Path) -> list[FaultEvent]:
    return [FaultEvent(**line) for line in read_lines(folder / _FILE)]
