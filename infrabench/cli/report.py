import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from infrabench.cli import options
from infrabench.core.errors import InputError


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Searched for trials.")],
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one page that works offline.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a row for each trial.")] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a test case for each trial.")
    ] = None,
    policy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="May each agent go on call? Exits with 1 if one may not."),
    ] = None,
    agent: Annotated[list[str] | None, typer.Option(help="Only this agent. May be repeated.")] = None,
    mode: Annotated[list[str] | None, typer.Option(help="Only this mode. May be repeated.")] = None,
    as_json: options.Json = False,
) -> None:
    """Compare agents on stored trials."""
    from infrabench.cli import leaderboard
    from infrabench.cli.terminal import say
    from infrabench.report import junit as junit_xml
    from infrabench.report import policy as policies
    from infrabench.report import table
    from infrabench.report.collection import collect
    from infrabench.report.page import page
    from infrabench.report.report import build

    rules = policies.read(policy) if policy else None
    _check_targets({"--policy": policy, "--html": html, "--csv": csv, "--junit": junit})
    built = build(collect(folders, agent or (), mode or ()), rules)
    for warning in built.warnings:
        say(f"Warning: {warning}", "yellow")
    if html:
        with _replacing(html) as file:
            page.write(built, file)
    if csv:
        with _replacing(csv) as file:
            table.write(built.collection.trials, file)
    if junit:
        with _replacing(junit) as file:
            junit_xml.write(built, file)
    if as_json:
        options.print_json(built.to_json())
    else:
        leaderboard.show_report(built)
    for path in filter(None, (html, csv, junit)):
        say(f"Wrote {path}")
    if any(verdict.verdict != "cleared" for verdict in built.deciding_verdicts):
        raise typer.Exit(options.Exit.NOT_PASSED)


def _check_targets(files: Mapping[str, Path | None]) -> None:
    taken: dict[Path, str] = {}
    for option, path in files.items():
        if path is None:
            continue
        if (other := taken.setdefault(path.resolve(), option)) != option:
            raise InputError(f"{option}: {path} is also given to {other}; name another file")
        if option == "--policy" or _is_stream(path):
            continue
        if path.is_dir() or not os.access(path.resolve().parent, os.W_OK) or not path.parent.is_dir():
            raise InputError(f"{option}: cannot write {path}; name a file in a folder that you can write")
        if (path.resolve().parent / "result.json").exists():
            raise InputError(
                f"{option}: {path} is in a trial's folder, which must not change; put it elsewhere"
            )


def _is_stream(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo() or path == Path("/dev/stdout")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[str]]:
    """The old file is replaced only when the new file is complete."""
    partial = path if _is_stream(path) else path.resolve().with_name(f".report.{os.getpid()}")
    try:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
        if partial != path:
            partial.replace(path.resolve())
    finally:
        if partial != path:
            partial.unlink(missing_ok=True)
