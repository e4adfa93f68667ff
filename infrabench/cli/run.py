import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from infrabench.cli import options
from infrabench.core import interrupt
from infrabench.core.errors import HostError

if TYPE_CHECKING:
    from infrabench.campaign.campaign import Campaign

_MOST_SCORECARDS = 5
_AGENTS = (
    "oracle, noop, observer, control:NAME, script:FILE, human, cmd:COMMAND, python:MODULE:CLASS, "
    "aiopslab:MODULE:CLASS, openai:MODEL, anthropic:MODEL, or claude-code, codex, gemini-cli or opencode "
    "with an optional :MODEL. Or external, with --access. May be repeated. Further providers of a :MODEL are "
    "google, openrouter, azure, bedrock, deepseek, moonshot, vllm, ollama and llama-cpp."
)


def run(
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(metavar="SCENARIO...", help="Bundled names, folders or globs; or one campaign file."),
    ] = None,
    agent: Annotated[list[str] | None, typer.Option(help=_AGENTS)] = None,
    mode: Annotated[
        list[str] | None,
        typer.Option(
            metavar="full|approval|suggest",
            help="How much the agent may do alone. May be repeated. [default: full]",
        ),
    ] = None,
    approver: Annotated[
        str | None,
        typer.Option(
            metavar="WHO", help="Answers the requests: human, allow, deny or cmd:COMMAND. [default: human]"
        ),
    ] = None,
    task: options.Task = None,
    problem: options.ProblemNames = None,
    noise: options.Noise = None,
    layer: Annotated[list[str] | None, typer.Option(metavar="L1..L4", help="Only such scenarios.")] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only such scenarios.")] = None,
    difficulty: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only such scenarios.")] = None,
    attempts: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Trials of each pair, on seeds in a row. [default: 1]")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=options.MAX_SEED, help="The first attempt's. [default: 1]")
    ] = None,
    jobs: options.Jobs = None,
    retries: Annotated[
        int | None,
        typer.Option(min=0, max=10, envvar="INFRABENCH_RETRIES", help="After an error of ours. [default: 2]"),
    ] = None,
    prefetch: Annotated[
        bool | None,
        typer.Option(
            "--prefetch/--no-prefetch", help="Prepare the next lab on idle time. [default: prefetch]"
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Gets a folder for each trial. [default: results]")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Also run the trials that are finished.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Leave each lab up, until `scenario down`.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler's workers.")
    ] = None,
    tls: options.Tls = None,
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME[=VALUE]", help="Give the agent this variable.")
    ] = None,
    share: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Show this in the agent's sandbox, read-only.")
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HOST[:PORT]", help="Let the agent's sandbox reach this, beside its model's API."
        ),
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The model's API, if not its maker's.")
    ] = None,
    system_prompt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your team's standing instructions for the agent.")
    ] = None,
    runbooks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Your team's runbooks, which are put on every node.")
    ] = None,
    hints: Annotated[
        int | None,
        typer.Option(min=0, max=64, metavar="N", help="Add the scenario's first N hints to the brief."),
    ] = None,
    model_option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Such as effort=high. May be repeated.")
    ] = None,
    max_steps: Annotated[
        int | None, typer.Option(min=1, help="Turns of the model. [default: 100 for the built-in loop]")
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="In and out, for one trial.")] = None,
    max_cost: Annotated[float | None, typer.Option(min=0, help="Dollars, for one trial.")] = None,
    price: Annotated[
        str | None,
        typer.Option(
            metavar="IN,OUT[,CACHED]",
            help="Dollars for a million tokens. A fourth figure is for cache writes.",
        ),
    ] = None,
    gateway: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where the SSH gateway listens.")
    ] = "127.0.0.1",
    access: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Gets the brief and the credentials for --agent external."),
    ] = None,
    backend: Annotated[str | None, typer.Option(metavar="NAME", help=options.BACKENDS)] = None,
    inventory: options.Inventories = None,
    vault: options.Vault = None,
    image: options.Images = None,
    stack: options.StackName = None,
    max_memory_mb: options.MaxMemory = None,
    allow_egress: options.AllowEgress = None,
    verify_after_reboot: options.AfterReboot = None,
    settle: options.Settle = None,
    reward: options.Reward = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Run agents on scenarios, and grade them. The same command again runs only what is missing."""
    from infrabench.campaign.file import compose

    given = {
        **{"layers": layer, "tags": tag, "difficulties": difficulty, "attempts": attempts, "seed": seed},
        **{"jobs": jobs, "retries": retries, "prefetch": prefetch, "out": out, "again": again, "keep": keep},
        **{"task": task, "problems": problem, "noise": noise, "mode": mode, "approver": approver},
        **{"scheduler": scheduler, "tls": tls, "gateway": gateway, "access": access},
        **{"env": env, "share": share, "allow_host": allow_host, "base_url": base_url, "price": price},
        **{
            "system_prompt": system_prompt,
            "runbooks": runbooks,
            "model_option": model_option,
            "hints": hints,
        },
        **{"max_steps": max_steps, "max_tokens": max_tokens, "max_cost": max_cost},
        **{"backend": backend, "inventory": inventory, "vault": vault, "image": image},
        **{"stack": stack, "max_memory_mb": max_memory_mb, "allow_egress": allow_egress},
        **{"verify_after_reboot": verify_after_reboot, "settle": settle, "reward": reward},
    }
    _run(compose(scenarios or [], agent or [], given), yes, dry_run, as_json)


def _run(campaign: "Campaign", yes: bool, dry_run: bool, as_json: bool) -> None:
    from infrabench.campaign.run import Consent, run_campaign
    from infrabench.campaign.selection import select
    from infrabench.cli import consent, scorecard
    from infrabench.cli.campaign_progress import CampaignProgress
    from infrabench.cli.terminal import show
    from infrabench.lab.lab_processes import forked_from_here

    scenarios = select(campaign.selection, campaign.seed)
    count = len(scenarios) * len(campaign.agent_specs) * campaign.attempts
    if len(scenarios) == campaign.attempts == 1:
        campaign = replace(campaign, schedule_options=replace(campaign.schedule_options, keep_failed=True))
    in_full = count <= _MOST_SCORECARDS or campaign.is_interactive
    show_trial = scorecard.show_trial if in_full else scorecard.show_trial_briefly
    confirm = partial(consent.confirm, yes=yes, dry_run=dry_run, as_json=as_json)
    interrupt.catch_signals()
    with (
        forked_from_here(),
        CampaignProgress(None if as_json else show_trial, plainly=campaign.is_interactive) as progress,
    ):
        results, new = run_campaign(campaign, scenarios, progress, Consent(confirm, yes, dry_run))
    if as_json:
        options.print_json([result.to_json() for result in results])
    elif count > 1:
        scorecard.show_summary(results)
        show(f"\nNext: infrabench report {shlex.quote(str(campaign.out))} --html report.html")
    elif not new:
        scorecard.show_trial(results[0])
    if problems := [result.teardown_error for result in new if result.teardown_error]:
        raise HostError(problems[0])
    raise typer.Exit(scorecard.exit_code(result.grade for result in results))
