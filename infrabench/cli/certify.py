import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from infrabench.cli import options
from infrabench.cli.options import Exit
from infrabench.core.errors import InputError

if TYPE_CHECKING:
    from infrabench.campaign.certify import Certification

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
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Run every trial, also after the first failure.")
    ] = False,
    no_certificate: Annotated[
        bool, typer.Option("--no-certificate", help="Do not record the outcome in the scenario's folder.")
    ] = False,
    prefetch: options.Prefetch = True,
    backend: options.BackendName = "auto",
    inventory: options.Inventories = None,
    vault: options.Vault = None,
    image: options.Image = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Prove a scenario's grader: right fixes pass, and each wrong one is caught."""
    from infrabench.campaign import certificates, proofs
    from infrabench.campaign.certify import CertifyOptions, run_certification
    from infrabench.campaign.run import check_sharing, choose_backend
    from infrabench.campaign.schedule import ScheduleOptions
    from infrabench.cli import consent
    from infrabench.cli.campaign_progress import CertificationProgress
    from infrabench.cli.terminal import say, warn
    from infrabench.lab import ansible_check
    from infrabench.lab.backend_kind import BackendOptions
    from infrabench.lab.lab_processes import forked_from_here
    from infrabench.scenario.options import TaskOptions
    from infrabench.trial import loader
    from infrabench.trial.task import task_of

    seeds = _seeds(seed or ["1"])
    task_options = TaskOptions.of({"problems": problem})
    valid = [loader.by_name(name, task_options=task_options) for name in options.each_of(scenarios)]
    for scenario in valid:
        task_of(scenario).require_certifiable()
        for warning in ansible_check.check(scenario, say):
            warn(f"warning: {warning}")
        if not no_certificate:
            certificates.of_scenario(scenario.folder)  # a damaged file is refused now, not after the trials
    request = BackendOptions.of(backend, inventory, vault, image, jobs)
    check_sharing(request, jobs)
    options.as_root("making a lab")
    backends = [choose_backend(scenario, request, say, warn) for scenario in valid]
    batches = [(proofs.plan_trials(s, b, seeds), b) for s, b in zip(valid, backends, strict=True)]
    consent.confirm([(t.scenario, b) for trials, b in batches for t in trials], yes, dry_run, as_json)
    # No retries: they would hide a grader that fails now and then.
    schedule_options = ScheduleOptions(jobs, prefetch, retries=0, keep_failed=len(valid) == 1)
    how = CertifyOptions(schedule_options, out, resume, keep_going, not no_certificate)
    done = []
    with forked_from_here():
        for scenario, (trials, chosen) in zip(valid, batches, strict=True):
            with CertificationProgress() as progress:
                done.append(run_certification(scenario, trials, chosen, how, progress))
            if not as_json:
                _show(done[-1])
    if as_json:
        options.print_json([certification.to_json() for certification in done])
    elif len(done) > 1:
        _show_summary(done)
    raise typer.Exit(
        max(Exit.BROKEN if c.errors else Exit.OK if c.certified else Exit.NOT_PASSED for c in done)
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


def _show(done: "Certification") -> None:
    from infrabench.cli.campaign_progress import outcome_of
    from infrabench.cli.scorecard import figure
    from infrabench.cli.terminal import plain, show, show_table
    from infrabench.grading.invariants import FAILS_ALONE

    show()
    for problem in done.problems:
        show(problem, "red")
    if done.trials:
        show_table(
            ("Agent", "Seed", "Score", "Outcome"),
            (
                (
                    f"{t.agent} on {t.incident}" if t.incident else t.agent,
                    t.seed,
                    figure(t.score),
                    plain(f"FAILED: {outcome_of(t)}", "red") if t.problems else plain(outcome_of(t), "green"),
                )
                for t in done.trials
            ),
        )
        if any(FAILS_ALONE in problem for trial in done.trials for problem in trial.problems):
            show(
                "\nAn invariant must pass while nobody fixes the incident. If `scenario up --healthy` "
                "reports it too, the check has a mistake. If it needs the broken service, test on the node "
                "instead, or make it a scored check."
            )
        show(f"\nTrials: {done.folder}")
    if done.certificate:
        show(f"Certificate: {done.certificate}")
    if done.not_run:
        show(f"Stopped at the first failure. Trials not run: {done.not_run}. --keep-going runs them all.")
    if done.errors:
        show("A trial ended as an error. The same command tries it again, and keeps the finished trials.")
    if done.failed_earlier:
        seeds = ",".join(map(str, done.failed_earlier))
        show(f"These trials are right, but an earlier run failed. Run again with --seed {seeds}.")
    _show_verdict(done)


def _show_summary(done: list["Certification"]) -> None:
    from infrabench.cli.terminal import show

    show()
    for certification in sorted(done, key=lambda certification: not certification.certified):
        _show_verdict(certification)


def _show_verdict(done: "Certification") -> None:
    from infrabench.cli.terminal import show

    if not done.certified:
        show(f"{done.scenario} is NOT certified on {done.backend}.", "bold red")
    elif done.partial and done.problems_left != ():
        show(f"The chosen problems of {done.scenario} are graded correctly on {done.backend}.", "green")
        if done.problems_left:
            show(f"It is certified once these have passed too: {', '.join(done.problems_left)}.")
    else:
        show(f"{done.scenario} is certified on {done.backend}.", "bold green")
