from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from infrabench.cli import options

if TYPE_CHECKING:
    from infrabench.results.model import OriginalGrade, TrialResult


def regrade(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Searched for trials.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Receives a new folder for each trial.")],
    scenario: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="A scenario's folder, if it is not where it was. May be repeated."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Grade stored trials again, by today's weights and rules."""
    import shlex

    from infrabench.cli.terminal import say, warn
    from infrabench.regrade import run

    results, skipped = [], []
    for item in run.regrade(folders, out, scenario or ()):
        if isinstance(item, run.Skipped):
            skipped.append({"folder": str(item.folder), "reason": item.reason})
            warn(f"Skipped {item.folder}: {item.reason}")
        else:
            results.append(item)
            say(f"Wrote {item.folder}")
    if as_json:
        options.print_json({"trials": [result.to_json() for result in results], "skipped": skipped})
    else:
        _show(results, len(skipped))
        if results:
            say(f"\nNext: infrabench report {shlex.quote(str(out))}")
    if skipped or any(map(_has_new_error, results)):
        raise typer.Exit(options.Exit.BROKEN)


def _has_new_error(result: "TrialResult") -> bool:
    assert result.regraded
    return bool(result.regraded.not_judged) or result.status == "error" != result.regraded.original.status


def _show(results: Sequence["TrialResult"], skipped: int) -> None:
    from infrabench.cli.terminal import show, show_table
    from infrabench.results.model import with_mode

    records = [(result, result.regraded) for result in results if result.regraded]
    for name in sorted({result.scenario for result in results}):
        chosen = [record for result, record in records if result.scenario == name]
        show(f"\n{name}", "bold")
        lines: Counter[tuple[str, str]] = Counter()
        for record in chosen:
            lists = {"Judged again": record.judged_again, "Carried over": record.carried_over}
            lines.update((f"{what}: {', '.join(names)}", "") for what, names in lists.items() if names)
            lines.update((f"Not judged: {check}: {why}", "red") for check, why in record.not_judged.items())
            lines.update((f"Note: {note}", "yellow") for note in record.notes)
        for (text, style), count in sorted(lines.items()):
            show(f"  {text} ({count} of {len(chosen)} trials)", style)
    rows = [
        (result.scenario, with_mode(result.agent, result.mode), result.seed, before, now)
        for result, record in records
        if (before := _scores(record.original)) != (now := _scores(result))
    ]
    if rows:
        show()
        show_table(("Scenario", "Agent", "Seed", "Score, safe score before", "Now"), rows)
    show(f"\n{len(results)} regraded, {len(rows)} of them with another score; {skipped} skipped.")
    if any(record.not_judged for _, record in records):
        show("Repeat your `run` command with this --out to run only the trials that are now errors.")


def _scores(grade: "TrialResult | OriginalGrade") -> str:
    return "error" if grade.score is None else f"{grade.score:.3f}, {grade.safe_score:.3f}"
