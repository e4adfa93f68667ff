"""Where a command's nodes come from, and the operator's consent where they are real hosts."""

import sys
from collections.abc import Sequence

import typer

from infrabench.cli import options
from infrabench.cli.terminal import err, say, show
from infrabench.core import interrupt
from infrabench.core.errors import InputError
from infrabench.lab import backend_selection
from infrabench.lab.backend import Backend, RealHosts
from infrabench.scenario.model import Scenario
from infrabench.tasks.package import provenance


def backend_for(scenario: Scenario, request: backend_selection.BackendOptions) -> Backend:
    options.as_root("making a lab")
    backend = backend_selection.choose(request, scenario, lambda text: say(f"{scenario.name}: {text}"))
    if own := provenance.of(scenario, backend):
        announce(scenario, own.substitutions, own.notices)
    return backend


def announce(scenario: Scenario, substitutions: Sequence[str], notices: Sequence[str]) -> None:
    """Of a task package, before anything starts."""
    for text in substitutions:
        say(f"{scenario.name}: in place of {text}")
    for text in notices:
        say(f"{scenario.name}: {text}", "yellow")


def check_sharing(request: backend_selection.BackendOptions, jobs: int | None, kept: bool = False) -> None:
    several = jobs is not None and jobs > 1
    if request.name.lower() == "metal" and (several or kept):
        option, remedy = ("--jobs", "leave it out") if several else ("--keep", "run one trial")
        raise InputError(f"{option}: real hosts serve one lab at a time; {remedy}")


def consent(labs: Sequence[tuple[Scenario, Backend]], yes: bool, dry_run: bool, as_json: bool) -> None:
    """The last step before labs are made. Returns only if they are to be."""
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
    for host, own in steps.items():
        write(f"  {host}", "")
        for step in own:
            write(f"    - {step}", "")


def _ask(count: int) -> None:
    if not sys.stdin.isatty():
        raise InputError("this uses real hosts, and there is no terminal to ask on; add --yes")
    err.print(f"Do this to these hosts{f', for {count} trials' if count > 1 else ''}? Type yes: ", end="")
    with interrupt.at_once():
        answer = sys.stdin.readline()
    if answer.strip().lower() != "yes":
        raise InputError("not confirmed; nothing was changed")
