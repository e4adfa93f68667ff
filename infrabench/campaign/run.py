"""Running a campaign, on this machine or on Dask workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from infrabench.agents.agent import preflight
from infrabench.autonomy.options import VIEWER
from infrabench.campaign import schedule
from infrabench.campaign.agent_spec import AgentSpec
from infrabench.campaign.campaign import Campaign, plan_trials
from infrabench.campaign.listener import ProgressListener
from infrabench.campaign.plan import Plan, PlannedTrial
from infrabench.core.errors import InputError
from infrabench.lab import backend_selection, host
from infrabench.lab.backend import Backend, RealHosts
from infrabench.lab.backend_kind import BackendOptions
from infrabench.recording.gateway import handle
from infrabench.results.events import Note
from infrabench.results.model import TrialResult
from infrabench.scenario.model import Scenario
from infrabench.trial.spec import TrialSpec
from infrabench.trial.task import task_of


@dataclass(frozen=True)
class Consent:
    """How the operator agrees to the use of real hosts."""

    # Called with the labs that are about to be made. It raises to refuse them.
    confirm: Callable[[Sequence[tuple[Scenario, Backend]]], None]
    yes: bool = False
    dry_run: bool = False


def run_campaign(
    campaign: Campaign, scenarios: Sequence[Scenario], progress: ProgressListener, consent: Consent
) -> tuple[list[TrialResult], list[TrialResult]]:
    """Returns all results, and those among them that are new. `scenarios` have the campaign's first seed."""
    if campaign.is_interactive:
        if (campaign.schedule_options.jobs or 1) > 1:
            raise InputError(
                "--jobs: a human, also as the approver, or an external agent works on one trial at a time; "
                "leave it out"
            )
        one_by_one = replace(campaign.schedule_options, jobs=1, prefetch=False, retries=0)
        campaign = replace(campaign, schedule_options=one_by_one)
    plan, new = (_on_workers if campaign.scheduler else _on_this_machine)(
        campaign, scenarios, progress, consent
    )
    return plan.with_new(new), new


def choose_backend(scenario: Scenario, options: BackendOptions, note: Note, warn: Note) -> Backend:
    host.require_root("making a lab")
    backend = backend_selection.choose(options, scenario, lambda text: note(f"{scenario.name}: {text}"))
    _announce(scenario, backend, note, warn)
    return backend


def check_sharing(options: BackendOptions, jobs: int | None, kept: bool = False) -> None:
    if not backend_selection.uses_real_hosts(name := options.name.lower()):
        return
    if kept:
        raise InputError("--keep: a real host serves one lab at a time; run one trial")
    if (jobs or 1) > 1 and "jobs" not in backend_selection.kind_of(name).options:
        raise InputError(f"--jobs: the {name} backend serves one lab at a time; leave it out")


def _announce(scenario: Scenario, backend: Backend | None, note: Note, warn: Note) -> None:
    if provenance := task_of(scenario).provenance(backend):
        for text in provenance.substitutions:
            note(f"{scenario.name}: in place of {text}")
        for text in provenance.notices:
            warn(f"{scenario.name}: {text}")


def _added_to_hosts(agent_spec: AgentSpec) -> Iterator[str]:
    """The backend's plan knows only the scenario."""
    if agent_spec.autonomy.is_restricted:
        yield f"the user {VIEWER}, with a firewall rule, a sudo rule and read access to logs"
    if agent_spec.settings.deployment.runbooks:
        yield "a copy of your runbooks"


def _resume(planned: Sequence[PlannedTrial], out: Path, progress: ProgressListener) -> Plan:
    plan = Plan(planned, out, progress.note)
    if plan.earlier:
        progress.note(
            f"{len(plan.earlier)} of {len(planned)} trials are finished in {out} already; "
            "--again would run them once more"
        )
    if others := plan.finished.under_other_rules:
        progress.note(f"{others} trials in {out} were graded under other rules, and do not count as finished")
    progress.expect(plan)
    return plan


def _on_this_machine(
    campaign: Campaign, scenarios: Sequence[Scenario], progress: ProgressListener, consent: Consent
) -> tuple[Plan, list[TrialResult]]:
    count = len(scenarios) * len(campaign.agent_specs) * campaign.attempts
    check_sharing(campaign.request, campaign.schedule_options.jobs, kept=campaign.keep and count > 1)
    if campaign.tls:
        raise InputError("--tls: only a scheduler needs it; add --scheduler ADDRESS, or leave it out")
    handle.listen(campaign.gateway).close()
    for agent_spec in campaign.agent_specs:
        agent_spec.autonomy.check_approver()
    hidden = [
        *(scenario.folder for scenario in scenarios),
        *backend_selection.private_files(campaign.request),
    ]
    agents = {
        (scenario.folder, agent_spec.label): agent_spec.agent(scenario, hidden, campaign.out)
        for scenario in scenarios
        for agent_spec in campaign.agent_specs
    }
    backends = {
        s.folder: choose_backend(s, campaign.request, progress.note, progress.warn) for s in scenarios
    }
    planned = plan_trials(campaign, {folder: backend.name for folder, backend in backends.items()}, scenarios)
    plan = _resume(planned, campaign.out, progress)
    if asked := planned if consent.dry_run else plan.missing:
        if any(isinstance(backend, RealHosts) for backend in backends.values()):
            for text in dict.fromkeys(text for trial in asked for text in _added_to_hosts(trial.agent_spec)):
                progress.warn(f"Beside the plan, each host gets {text}, until the trial ends.")
        consent.confirm([(trial.scenario, backends[trial.scenario.folder]) for trial in asked])
    specs = [
        TrialSpec(
            scenario=trial.scenario,
            backend=backends[trial.scenario.folder],
            agent_name=trial.agent_spec.name,
            agent=agents[trial.scenario.folder, trial.agent_spec.label]
            if trial.agent_spec.kind.is_reusable
            else trial.agent_spec.agent(trial.scenario, hidden, campaign.out),
            attempt=trial.attempt,
            keep=campaign.keep,
            price=trial.agent_spec.settings.price,
            deployment=trial.agent_spec.settings.deployment,
            gateway_address=campaign.gateway,
            setup_digest=trial.key.setup_digest,
            autonomy=trial.agent_spec.autonomy,
            agent_kind=trial.agent_spec.kind_name,
        )
        for trial in plan.missing
    ]
    for agent in {spec.agent_name: spec.agent for spec in specs if spec.agent}.values():
        preflight(agent)
    with campaign.access or nullcontext() as access:
        if access:
            progress.note(f"the external agent's files will be in {access.path} when the incident is ready")
        return plan, schedule.run_all(plan, specs, campaign.schedule_options, progress)


def _on_workers(
    campaign: Campaign, scenarios: Sequence[Scenario], progress: ProgressListener, consent: Consent
) -> tuple[Plan, list[TrialResult]]:
    from infrabench.campaign.dask import extra

    extra.require("--scheduler")
    from infrabench.campaign.dask import dispatch, trial_request

    trial_request.check(campaign, scenarios, consent.yes, consent.dry_run)
    for scenario in scenarios:
        _announce(scenario, None, progress.note, progress.warn)
    backends = {scenario.folder: campaign.request.name.lower() for scenario in scenarios}
    plan = _resume(plan_trials(campaign, backends, scenarios), campaign.out, progress)
    return plan, dispatch.run_all(campaign, plan, progress) if plan.missing else []
