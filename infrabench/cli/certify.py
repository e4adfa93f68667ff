import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from infrabench.cli import options
from infrabench.cli.options import Exit
from infrabench.core.errors import InputError

if TYPE_CHECKING:
    from infrabench.campaign.certify import Certificate

_MAX_SEEDS = 1000


def certify(
    scenarios: options.ScenarioNames,
    seed: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N|A-B", help="Seeds for oracle, noop and observer. May be repeated. [default: 1]"
        ),
    ] = None,
    problem: options.ProblemNames = None,
    jobs: options.Jobs = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the trials here.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Also keep the trials of a scenario that is certified already.")
    ] = False,
    prefetch: options.Prefetch = True,
    backend: options.BackendName = "auto",
    inventory: options.InventoryFile = None,
    vault: options.Vault = None,
    image: options.Image = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Prove a scenario's grader: right fixes pass, and each wrong one is caught."""
    from infrabench.campaign import certify as certification
    from infrabench.campaign.run import check_sharing, choose_backend
    from infrabench.campaign.schedule import ScheduleOptions
    from infrabench.cli import consent
    from infrabench.cli.campaign_progress import CampaignProgress
    from infrabench.cli.terminal import say, warn
    from infrabench.lab.backend_kind import BackendOptions
    from infrabench.scenario.options import TaskOptions
    from infrabench.trial import loader
    from infrabench.trial.task import task_of

    seeds = _seeds(seed or ["1"])
    task_options = TaskOptions.of({"problems": problem})
    valid = [loader.by_name(name, task_options=task_options) for name in options.each_of(scenarios)]
    for scenario in valid:
        task_of(scenario).require_certifiable()
    request = BackendOptions(backend, inventory, vault, image)
    check_sharing(request, jobs)
    options.as_root("making a lab")
    backends = [choose_backend(scenario, request, say, warn) for scenario in valid]
    batches = [(certification.plan_trials(s, b, seeds), b) for s, b in zip(valid, backends, strict=True)]
    consent.confirm([(t.scenario, b) for trials, b in batches for t in trials], yes, dry_run, as_json)
    certificates = []
    for trials, chosen in batches:
        with CampaignProgress() as progress:
            # No retries: they would hide a grader that fails now and then.
            schedule_options = ScheduleOptions(jobs, prefetch, retries=0)
            certificates.append(
                certification.certify(trials, chosen, out, schedule_options, progress, resume)
            )
        if not as_json:
            _show(certificates[-1])
    if as_json:
        options.print_json([certificate.to_json() for certificate in certificates])
    raise typer.Exit(
        max(Exit.BROKEN if c.errors else Exit.OK if c.certified else Exit.NOT_PASSED for c in certificates)
    )


def _seeds(words: list[str]) -> list[int]:
    seeds: list[int] = []
    for word in (part.strip() for text in words for part in text.split(",")):
        match = re.fullmatch(r"([0-9]{1,10})(?:-([0-9]{1,10}))?", word)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not 0 < len(span) <= _MAX_SEEDS - len(seeds) or span[-1] > options.MAX_SEED:
            raise InputError(
                f"--seed: cannot use {word[:40]!r}; give up to {_MAX_SEEDS} seeds, as in 7 or 1-10"
            )
        seeds += span
    return list(dict.fromkeys(seeds))


def _show(certificate: "Certificate") -> None:
    from infrabench.cli.scorecard import figure
    from infrabench.cli.terminal import plain, show, show_table

    show()
    show_table(
        ("Agent", "Seed", "Score", "Outcome"),
        (
            (
                f"{t.agent} on {t.incident}" if t.incident else t.agent,
                t.seed,
                figure(t.score),
                plain("\n".join(t.problems), "red") or plain("as declared", "green"),
            )
            for t in certificate.trials
        ),
    )
    verdict, colour = ("is certified", "green") if certificate.certified else ("is NOT certified", "red")
    show(f"\n{certificate.scenario} {verdict} on {certificate.backend}.", f"bold {colour}")
    show(f"Trials: {certificate.folder}")
