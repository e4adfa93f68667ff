"""`infrabench run`."""

from pathlib import Path
from typing import Annotated

import typer

from infrabench.cli import options
from infrabench.core.errors import HostError, InputError

_AGENTS = (
    "oracle, noop, control:NAME, script:FILE, human, cmd:COMMAND, python:MODULE:CLASS, openai:MODEL, "
    "anthropic:MODEL, or claude-code, codex, gemini-cli or opencode with an optional :MODEL. May be repeated."
)


def run(
    scenarios: options.ScenarioNames,
    agent: Annotated[list[str], typer.Option(help=_AGENTS)],
    attempts: Annotated[
        int, typer.Option(min=1, max=1000, help="Trials of each pair, on seeds in a row.")
    ] = 1,
    seed: options.Seed = 1,
    jobs: options.Jobs = 1,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each trial.")] = Path("results"),
    keep: Annotated[bool, typer.Option("--keep", help="Leave each lab up, until `scenario down`.")] = False,
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME[=VALUE]", help="Give the agent this variable.")
    ] = None,
    share: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Show this in the agent's sandbox, read-only.")
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The model's API, if not its maker's.")
    ] = None,
    max_steps: Annotated[
        int | None, typer.Option(min=1, help="Turns of the model. [default: 100 for the built-in loop]")
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="In and out, for one trial.")] = None,
    max_cost: Annotated[float | None, typer.Option(min=0, help="Dollars, for one trial.")] = None,
    price: Annotated[
        str | None, typer.Option(metavar="IN,OUT[,CACHED]", help="Dollars for a million tokens.")
    ] = None,
    gateway: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where the SSH gateway listens.")
    ] = "127.0.0.1",
    backend: options.BackendName = "auto",
    inventory: options.Inventory = None,
    vault: options.Vault = None,
    image: options.Image = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Run agents on scenarios, and grade them."""
    from infrabench.agents import settings
    from infrabench.agents.choice import choose
    from infrabench.agents.gateway import handle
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
    firsts = [options.valid_scenario(name, seed) for name in dict.fromkeys(scenarios)]
    handle.listen(gateway).close()
    given = settings.Settings(
        settings.parse_variables(env or ()),
        tuple(share or ()),
        (*(first.folder for first in firsts), *sources.private_files(request)),
        out,
        settings.parse_base_url(base_url),
        settings.Budget(max_steps, max_tokens, max_cost),
        settings.parse_price(price),
    )
    plans = []
    for first in firsts:
        agents = {name: choose(name, first, given) for name in agent}
        source = sources.backend_for(first, request)
        for attempt in range(attempts):
            scenario = load(first.folder, seed + attempt) if attempt else first
            plans += [
                Plan(
                    scenario,
                    source,
                    name,
                    actor,
                    attempt + 1,
                    keep,
                    price=given.price,
                    gateway_address=gateway,
                )
                for name, actor in agents.items()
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
