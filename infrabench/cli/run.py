"""`infrabench run`."""

from pathlib import Path
from typing import Annotated

import typer

from infrabench.cli import options
from infrabench.core.errors import HostError, InputError


def run(
    scenarios: options.ScenarioNames,
    agent: Annotated[
        list[str], typer.Option(help="oracle, noop, control:NAME, script:FILE or human. May be repeated.")
    ],
    attempts: Annotated[
        int, typer.Option(min=1, max=1000, help="Trials of each pair, on seeds in a row.")
    ] = 1,
    seed: options.Seed = 1,
    jobs: options.Jobs = 1,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each trial.")] = Path("results"),
    keep: Annotated[bool, typer.Option("--keep", help="Leave each lab up, until `scenario down`.")] = False,
    backend: options.BackendName = "auto",
    inventory: options.Inventory = None,
    vault: options.Vault = None,
    image: options.Image = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Run agents on scenarios, and grade them."""
    from infrabench.agents.choice import choose
    from infrabench.campaign.schedule import run_all
    from infrabench.cli import scorecard, sources
    from infrabench.cli.progress import Progress
    from infrabench.lab.backends import Request
    from infrabench.scenario.load import load
    from infrabench.trial.trial import Plan

    if jobs > 1 and "human" in map(str.lower, agent):
        raise InputError("--jobs: a human has one terminal; leave it out")
    request = Request(backend, inventory, vault, image)
    sources.check_sharing(request, jobs, kept=keep and len(scenarios) * len(agent) * attempts > 1)
    plans = []
    for first in [options.valid_scenario(name, seed) for name in dict.fromkeys(scenarios)]:
        agents = {name: choose(name, first) for name in agent}
        source = sources.backend_for(first, request)
        for attempt in range(attempts):
            scenario = load(first.folder, seed + attempt) if attempt else first
            plans += [
                Plan(scenario, source, name, actor, attempt + 1, keep) for name, actor in agents.items()
            ]
    sources.consent([(plan.scenario, plan.backend) for plan in plans], yes, dry_run, as_json)
    with Progress(jobs > 1, None if as_json else scorecard.show_trial) as progress:
        results = run_all(plans, out, jobs, progress)
    if as_json:
        options.print_json([result.to_json() for result in results])
    elif len(results) > 1:
        scorecard.show_summary(results)
    if problems := [result.teardown_error for result in results if result.teardown_error]:
        raise HostError(problems[0])
    raise typer.Exit(scorecard.exit_code(result.grade for result in results))
