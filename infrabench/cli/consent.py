"""Asking the operator before real hosts are used."""

import sys
from collections.abc import Sequence

import typer

from infrabench.cli import options
from infrabench.cli.terminal import err, say, show
from infrabench.core import interrupt
from infrabench.core.errors import InputError
from infrabench.lab.backend import Backend, RealHosts
from infrabench.scenario.model import Scenario


def confirm(labs: Sequence[tuple[Scenario, Backend]], yes: bool, dry_run: bool, as_json: bool) -> None:
    """Call this just before labs are made. It raises unless they may be made."""
    incidents = {(scenario.folder, scenario.seed): (scenario, backend) for scenario, backend in labs}
    plans = [
        {"scenario": scenario.name, "seed": scenario.seed, "hosts": backend.plan(scenario)}
        for scenario, backend in incidents.values()
        if isinstance(backend, RealHosts)
    ]
    if not plans:
        if dry_run:
            raise InputError("--dry-run: only --backend metal touches machines of yours; leave it out")
        return
    if dry_run and as_json:
        options.print_json(plans)
    elif dry_run or not yes:
        for scenario, backend in incidents.values():
            assert isinstance(backend, RealHosts)
            _show_plan(scenario, backend.plan(scenario), to_stdout=dry_run)
    if dry_run:
        raise typer.Exit
    if not yes:
        _ask(len(labs))


def _show_plan(scenario: Scenario, steps: dict[str, list[str]], to_stdout: bool) -> None:
    write = show if to_stdout else say
    write(f"{scenario.name}, seed {scenario.seed}", "bold")
    for host, host_steps in steps.items():
        write(f"  {host}", "")
        for step in host_steps:
            write(f"    - {step}", "")


def _ask(count: int) -> None:
    if not sys.stdin.isatty():
        raise InputError("this uses real hosts, and there is no terminal to ask on; add --yes")
    err.print(f"Do this to these hosts{f', for {count} trials' if count > 1 else ''}? Type yes: ", end="")
    with interrupt.at_once():
        answer = sys.stdin.readline()
    if answer.strip().lower() != "yes":
        raise InputError("not confirmed; nothing was changed")
