from pathlib import Path
from typing import Annotated

import typer

from infrabench.cli import options


def export(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Searched for trials.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    as_json: options.Json = False,
) -> None:
    """Write trials' telemetry, with its labels, as an offline data set."""
    from infrabench.cli.terminal import say, show
    from infrabench.report import dataset
    from infrabench.report.collection import collect

    collection = collect(folders)
    for problem in collection.damaged:
        say(f"Warning: skipped {problem}", "yellow")
    labels = dataset.export(collection.trials, out)
    if as_json:
        options.print_json(labels)
    else:
        show(f"{len(labels)} of {len(collection.trials)} trials have telemetry. Labels: {out}/labels.jsonl")
