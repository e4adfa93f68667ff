"""What a fault says that the repaired system must hold. It is kept on the controller, for the checks."""

import re
from pathlib import Path

from infrabench.core.files import append_line, read_lines

# Not `.jsonl`, which would be saved with the logs. A line may hold a key.
_FILE = "expected.lines"
_LINE = re.compile(r"^expected (\w+): ?(.*)$", re.MULTILINE)


def record(folder: Path, output: str) -> None:
    """Keep each line of the form `expected NAME: TEXT`."""
    if lines := _LINE.findall(output):
        append_line(folder / _FILE, lines)


def read(folder: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for lines in read_lines(folder / _FILE):
        for name, text in lines:
            found.setdefault(name, []).append(text)
    return found
