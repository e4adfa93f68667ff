import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from infrabench.cli import options

if TYPE_CHECKING:
    from infrabench.results.playback import ShownStep

_LINES = 20


def replay(
    trial: Annotated[Path, typer.Argument(metavar="TRIAL", help="A trial's folder, or its trajectory.json.")],
    step: Annotated[bool, typer.Option("--step", help="Wait for Enter after each step.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Show all output, and every program.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show what the agent did, step by step."""
    from infrabench.cli import scorecard
    from infrabench.cli.terminal import say, show
    from infrabench.results import playback

    recording = playback.read(trial)
    if as_json:
        options.print_json(recording.trajectory)
        return
    show(recording.title, "bold")
    for shown in recording.steps:
        _show(shown, None if full else _LINES)
        if step and shown is not recording.steps[-1]:
            say("[Enter for the next step]")
            step = bool(sys.stdin.readline())
    show()
    scorecard.show_risk(recording.risk)
    scorecard.show_handover(recording.handover)


def _show(shown: "ShownStep", most: int | None) -> None:
    from infrabench.cli.terminal import show

    def block(lines: list[str], margin: str, style: str = "") -> None:
        for line in lines[:most]:
            show(f"{margin}{line if most is None else line[:400]}", style)
        if most is not None and len(lines) > most:
            show(f"{margin}({len(lines) - most} more lines; see --full)", "dim")

    when = "" if shown.seconds is None else f", at {shown.seconds:.1f} s"
    show(f"\nStep {shown.number}: {shown.source}{when}", "bold")
    block(shown.reasoning.splitlines(), "  ", "dim")
    block(shown.message.strip().splitlines(), "  ")
    for name, arguments, result in shown.calls:
        command = arguments.get("command")
        if isinstance(command, str):
            block(f"{arguments.get('node', name)}$ {command or f'({name})'}".splitlines(), "  ", "cyan")
        else:
            block([f"{name} {json.dumps(arguments)}"], "  ", "cyan")
        block(result.strip().splitlines(), "    | ")
    block(
        [f"{node}: {' '.join(shlex.join(argv).split())}" for node, argv in shown.programs],
        "    ran on ",
        "dim",
    )
    for cast in shown.casts:
        show(f"    terminal: asciinema play {shlex.quote(str(cast))}", "dim")
