"""Seeing a campaign through, on this machine or on workers."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import typer

from infrabench.campaign import schedule
from infrabench.campaign.campaign import Campaign, CampaignResults, plan_trials
from infrabench.campaign.selection import select
from infrabench.cli import options, scorecard, sources
from infrabench.cli.board import Board
from infrabench.cli.terminal import show
from infrabench.core import interrupt
from infrabench.core.errors import HostError, InputError
from infrabench.lab.backend_selection import private_files
from infrabench.recording.gateway import handle
from infrabench.results.model import TrialResult
from infrabench.scenario.model import Scenario
from infrabench.trial.trial import TrialSpec

_MOST_SCORECARDS = 5


def conduct(campaign: Campaign, yes: bool, dry_run: bool, as_json: bool) -> None:
    human = any(agent_spec.kind == "human" for agent_spec in campaign.agent_specs)
    if human and (campaign.schedule_options.jobs or 1) > 1:
        raise InputError("--jobs: a human has one terminal; leave it out")
    if human:
        campaign = replace(campaign, schedule_options=schedule.ScheduleOptions(1, prefetch=False, retries=0))
    firsts = select(campaign.selection, campaign.seed)
    count = len(firsts) * len(campaign.agent_specs) * campaign.attempts
    show_trial = scorecard.show_trial if count <= _MOST_SCORECARDS or human else scorecard.show_trial_briefly
    with Board(None if as_json else show_trial, plainly=human) as board:
        if campaign.scheduler:
            results_so_far, new = _on_workers(campaign, firsts, board, yes, dry_run)
        else:
            sources.check_sharing(
                campaign.request, campaign.schedule_options.jobs, kept=campaign.keep and count > 1
            )
            results_so_far, new = _here(campaign, firsts, board, yes, dry_run, as_json)
    results = results_so_far.with_new(new)
    if as_json:
        options.print_json([result.to_json() for result in results])
    elif count > 1:
        scorecard.show_summary(results)
        show(f"\nNext: infrabench report {shlex.quote(str(campaign.out))} --html report.html")
    elif not new:
        scorecard.show_trial(results[0], campaign.out / results[0].trial_id)
    if problems := [result.teardown_error for result in new if result.teardown_error]:
        raise HostError(problems[0])
    raise typer.Exit(scorecard.exit_code(result.grade for result in results))


def _here(
    campaign: Campaign, firsts: Sequence[Scenario], board: Board, yes: bool, dry_run: bool, as_json: bool
) -> tuple[CampaignResults, list[TrialResult]]:
    if campaign.tls:
        raise InputError("--tls: only a scheduler needs it; add --scheduler ADDRESS, or leave it out")
    handle.listen(campaign.gateway).close()
    hidden = [*(first.folder for first in firsts), *private_files(campaign.request)]
    agents = {
        (first.folder, agent_spec.name): agent_spec.agent(first, hidden, campaign.out)
        for first in firsts
        for agent_spec in campaign.agent_specs
    }
    backends = {first.folder: sources.backend_for(first, campaign.request) for first in firsts}
    planned = plan_trials(campaign, {folder: backend.name for folder, backend in backends.items()}, firsts)
    results_so_far = CampaignResults(planned, campaign.out, board)
    if asked := planned if dry_run else results_so_far.missing:
        sources.consent([(e.scenario, backends[e.scenario.folder]) for e in asked], yes, dry_run, as_json)
    plans = [
        TrialSpec(
            entry.scenario,
            backends[entry.scenario.folder],
            entry.agent_spec.name,
            entry.agent_spec.agent(entry.scenario, hidden, campaign.out)
            if entry.agent_spec.kind == "oracle"
            and entry.scenario.wants_answer  # each seed has its own answer
            else agents[entry.scenario.folder, entry.agent_spec.name],
            entry.attempt,
            campaign.keep,
            price=entry.agent_spec.settings.price,
            gateway_address=campaign.gateway,
            setup_digest=entry.key.setup_digest,
        )
        for entry in results_so_far.missing
    ]
    keys = {at: entry.key for at, entry in enumerate(results_so_far.missing) if not entry.always_runs}
    resumable = schedule.Resumable(results_so_far.finished, keys)
    return results_so_far, schedule.run_all(plans, campaign.out, campaign.schedule_options, board, resumable)


def _on_workers(
    campaign: Campaign, firsts: Sequence[Scenario], board: Board, yes: bool, dry_run: bool
) -> tuple[CampaignResults, list[TrialResult]]:
    from infrabench.campaign.dask import extra

    extra.require("--scheduler")
    from infrabench.campaign.dask import dispatch, trial_request

    trial_request.check(campaign, firsts, yes, dry_run)
    for first in firsts:
        if first.package:
            sources.announce(first, first.package.substitutions, first.package.notices)
    interrupt.catch_signals()
    planned = plan_trials(campaign, {first.folder: campaign.request.name.lower() for first in firsts}, firsts)
    results_so_far = CampaignResults(planned, campaign.out, board)
    return results_so_far, dispatch.run_all(campaign, results_so_far, board) if results_so_far.missing else []
