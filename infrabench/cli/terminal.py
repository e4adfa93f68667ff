"""Writing to the terminal. Whatever came from a user, an agent or a node stays plain text."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

from rich.console import Console
from rich.table import Table
from rich.text import Text

from infrabench.core.text import printable


def _console(stderr: bool) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else max(shutil.get_terminal_size().columns, 160)
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


out = _console(stderr=False)
err = _console(stderr=True)


def plain(text: object, style: str = "") -> Text:
    return Text(printable(str(text)), style=style)


def show(text: object = "", style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=True)


def warn(text: str) -> None:
    say(text, "yellow")


def say(text: object, style: str = "dim") -> None:
    """Write progress to standard error. Errors are ignored, so a closed terminal cannot stop a teardown."""
    with suppress(OSError, SystemExit):  # Rich answers a broken pipe with an exit
        err.print(plain(text, style), soft_wrap=True)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Only the last column wraps."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings[:-1]:
        table.add_column(plain(heading), no_wrap=True)
    table.add_column(plain(headings[-1]), overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    for line in out.render_lines(table, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        out.print(text, soft_wrap=True)
