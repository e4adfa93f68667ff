import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from infrabench.cli import options
from infrabench.core.errors import InputError

if TYPE_CHECKING:
    from infrabench.lab.pruning import CacheEntry

_DAYS = 14


def list_entries(as_json: options.Json = False) -> None:
    """List the images and snapshots, with their sizes."""
    from infrabench.cli.terminal import show
    from infrabench.lab import pruning

    options.as_root("reading the cache")
    found = pruning.entries()
    if as_json:
        options.print_json([asdict(entry) for entry in found])
    else:
        _show(found)
        show(f"{_total(found)} in all." if found else "The cache is empty.")


def prune(
    older_than: Annotated[
        float | None, typer.Option(min=0, metavar="DAYS", help=f"Unused for that long. [default: {_DAYS}]")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Everything that no lab stands on.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print what would go.")] = False,
    as_json: options.Json = False,
) -> None:
    """Remove images and snapshots that have not been used lately. They are built again when needed."""
    from infrabench.cli.terminal import show
    from infrabench.lab import pruning

    if everything and older_than is not None:
        raise InputError("--all: it ignores age; leave out --older-than, or --all")
    options.as_root("pruning the cache")
    days = 0 if everything else _DAYS if older_than is None else older_than
    gone = pruning.unwanted(pruning.entries(), days) if dry_run else pruning.prune(days)
    if as_json:
        options.print_json([asdict(entry) for entry in gone])
    elif gone:
        _show(gone)
        show(f"{'Would free' if dry_run else 'Freed'} {_total(gone)}.")
    else:
        show("Nothing to prune. `cache list` shows when each entry was used, and which labs use it.")


def _total(entries: Sequence["CacheEntry"]) -> str:
    return f"{sum(entry.megabytes for entry in entries) / 1024:.1f} GB"


def _show(entries: Sequence["CacheEntry"]) -> None:
    from infrabench.cli.terminal import show_table

    rows = [
        (
            *(entry.name, f"{entry.megabytes} MB"),
            time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.last_used)),
            *(len(entry.labs) or "-", entry.about),
        )
        for entry in entries
    ]
    if rows:
        show_table(("Entry", "Size", "Last used", "Labs", "Holds"), rows)
