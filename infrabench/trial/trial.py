"""One agent on one seeded variant of one scenario."""

import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

import infrabench
from infrabench.agents.agent import Agent, AgentContext, Noop
from infrabench.agents.observer import Observer
from infrabench.agents.script import PackagedSolution
from infrabench.core import interrupt
from infrabench.core.errors import HostError
from infrabench.core.files import write_json
from infrabench.grading import patterns
from infrabench.lab import host
from infrabench.lab.backend import Backend
from infrabench.lab.lab import Lab
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.recording.gateway import handle
from infrabench.recording.gateway.handle import Gateway
from infrabench.results import timeline, trajectory
from infrabench.results.actions import ActionLog
from infrabench.results.diagnosis import DiagnosisResult
from infrabench.results.events import EventLog, Listener
from infrabench.results.grader import grader_digest
from infrabench.results.model import AgentRun, Assessment, Audit, Outcome, TrialResult, Usage
from infrabench.results.probes import ProbeLog
from infrabench.results.transcript import Price, Transcript
from infrabench.scenario.load import scenario_digest
from infrabench.scenario.model import Scenario
from infrabench.tasks.package import provenance, verifier
from infrabench.trial import phases
from infrabench.trial.client import SupervisorClient
from infrabench.trial.scheduler_hook import NO_SCHEDULER, SchedulerHook, Stage

ABORTED = "an operator ran `lab abort`"
HEALED = (
    "the incident healed by itself: the agent only looked, and every objective is met; "
    "make the fault last, and run `scenario certify`"
)


@dataclass(frozen=True)
class TrialSpec:
    scenario: Scenario
    backend: Backend
    agent_name: str
    agent: Agent
    attempt: int = 1
    keep: bool = False
    # Also search for leaks, and see whether the symptoms last.
    audit: bool = False
    price: Price | None = None
    gateway_address: str = handle.LOOPBACK
    setup_digest: str = ""
    worker: str | None = None

    @property
    def label(self) -> str:
        return label_of(self.scenario, self.agent_name)


def label_of(scenario: Scenario, agent: str) -> str:
    """It names a problem only if the user has."""
    problem = f" {scenario.problem.label}" if scenario.problem and scenario.task_options.problems else ""
    return f"{scenario.name}{problem} {agent} seed {scenario.seed}"


@dataclass
class _Progress:
    """What a trial has produced so far. It is graded as it stands if the controller breaks."""

    transcript: Transcript
    outcomes: list[Outcome] = field(default_factory=list)
    agent_run: AgentRun | None = None
    is_assessed: bool = False
    risk: Assessment | None = None
    audit: Audit | None = None
    diagnosis: DiagnosisResult | None = None
    failure: str | None = None
    kept_lab: str | None = None
    teardown_error: str | None = None


def run_trial(
    spec: TrialSpec, out: Path, listener: Listener, hook: SchedulerHook = NO_SCHEDULER
) -> TrialResult:
    """Run it, and leave a folder under `out`. A failure of ours is a result too, with status "error"."""
    scenario, now = spec.scenario, datetime.now(UTC)
    agent = re.sub(r"[^a-z0-9]+", "-", spec.agent_name.lower())[:40].strip("-")
    name = scenario.name.replace("/", "-")
    trial_id = f"{name}_{agent}_seed{scenario.seed}_{now:%Y%m%dT%H%M%S}_{secrets.token_hex(2)}"
    folder = out / trial_id
    (folder / "logs").mkdir(parents=True)
    fingerprint, grader = scenario_digest(scenario), grader_digest()
    events = EventLog(listener, folder / "events.jsonl")
    events.emit(
        "trial-started", trial_id=trial_id, scenario=scenario.name, agent=spec.agent_name, worker=spec.worker
    )
    progress = _Progress(Transcript(spec.price, prompt=scenario.brief))
    try:
        _in_a_lab(spec, folder, events, progress, hook)
    except (HostError, OSError) as error:
        if progress.failure or progress.agent_run:  # all but the teardown is over, and the grade stands
            progress.teardown_error = host.describe(error)
        else:
            progress.failure = host.describe(error)
    run, transcript = progress.agent_run, progress.transcript
    # The gates have run all the same: harm done before the provider failed must not earn a retry.
    outage = f"the model's provider failed: {run.detail}" if run and run.ending == "provider-failed" else None
    grade = phases.grade(
        scenario, scenario.graded if run else (), progress.outcomes, progress.failure or outage, progress.risk
    )
    result = TrialResult(
        trial_id=trial_id,
        attempt=spec.attempt,
        scenario=scenario.name,
        scenario_digest=fingerprint,
        seed=scenario.seed,
        variant=scenario.variant,
        backend=spec.backend.name,
        sealed=spec.backend.sealed and not (scenario.package and scenario.package.may_leave),
        agent=spec.agent_name,
        started_at=now.isoformat(timespec="seconds"),
        timings=events.timings,
        grade=grade,
        agent_run=run,
        audit=progress.audit,
        kept_lab=progress.kept_lab,
        teardown_error=progress.teardown_error,
        slowness=spec.backend.slowness,
        usage=transcript.usage(run.steps) if run else Usage(),
        handover=transcript.handover and transcript.handover.judged(grade),
        failure_patterns=patterns.of(grade, run, progress.diagnosis),
        layer=scenario.layer,
        difficulty=scenario.difficulty,
        setup_digest=spec.setup_digest,
        worker=spec.worker,
        package=provenance.of(scenario, spec.backend),
        task=scenario.task_options.task,
        problem=scenario.problem,
        diagnosis=progress.diagnosis,
        infrabench_version=infrabench.__version__,
        grader_digest=grader,
        incidental_variants=scenario.incidental_variants,
        has_writes=bool(ProbeLog(folder / "logs").writes()),
    )
    write_json(folder / timeline.FILE, asdict(timeline.build(folder)))
    write_json(folder / "trajectory.json", trajectory.build(result, transcript, ActionLog(folder / "logs")))
    events.emit("trial-ended", status=result.grade.status, score=result.grade.score, error=result.grade.error)
    write_json(folder / "result.json", result.to_json())
    return result


def _in_a_lab(
    spec: TrialSpec, folder: Path, events: EventLog, progress: _Progress, hook: SchedulerHook
) -> None:
    with phases.new_lab(spec.scenario, spec.backend, "trial", events, folder) as (lab, boot_source):
        supervisor = SupervisorClient(lab, events.note)
        try:
            try:
                phases.provision(lab, spec.scenario, spec.backend, boot_source, events, hook)
                user, commands = spec.scenario.account.user, spec.scenario.commands
                with handle.started(lab, user, spec.agent.secrets, spec.gateway_address, commands) as gateway:
                    phases.stage_incident(supervisor, spec.scenario, events, hook)
                    leaks = supervisor.call("find_leaks") if spec.audit else []
                    hook.enter(Stage.AGENT, events)
                    with events.phase("agent"):
                        _act(spec, supervisor, gateway, folder / "logs", events, progress)
                hook.enter(Stage.GATES, events)
                _grade(spec, supervisor, leaks, events, progress)
            except (HostError, OSError) as error:
                interrupt.check()  # the same Ctrl-C may have killed a helper that was just starting
                progress.failure = ABORTED if lab.aborted else host.describe(error)
                if progress.agent_run and not progress.risk and not lab.aborted:
                    _assess_after_error(spec, supervisor, events, progress)
            hook.enter(Stage.ENDING, events)
            with suppress(HostError):
                if (lab.folder / "site.json").exists():
                    supervisor.call("collect_logs")
                    if spec.keep and not lab.aborted:
                        supervisor.call("open_window")
                        lab.keep()
                        progress.kept_lab = lab.id
        finally:
            try:
                save_logs(lab, folder)
            except OSError as error:
                events.note(f"the logs are incomplete: {host.describe(error)}")


def _act(
    spec: TrialSpec,
    supervisor: SupervisorClient,
    gateway: Gateway,
    logs: Path,
    events: EventLog,
    progress: _Progress,
) -> None:
    def cut_off() -> None:
        if not supervisor.lab.aborted:
            supervisor.call("cut_off")

    context = AgentContext(
        brief=spec.scenario.brief,
        endpoint=gateway.endpoint,
        seconds=spec.scenario.limits.agent_s * spec.backend.slowness,
        logs=logs,
        transcript=progress.transcript,
        events=events,
        environment=supervisor.lab.environment(),
        cut_off=cut_off,
        aborted=lambda: supervisor.lab.aborted,
        lab=supervisor.lab,
    )
    _stop_if_aborted(supervisor)
    if isinstance(spec.agent, PackagedSolution):
        supervisor.call("hand_out_solution")
    agent = spec.agent
    if isinstance(agent, Observer):
        agent = agent.waiting_past(supervisor.call("pending_timers"), context.seconds)
    supervisor.call("open_window")
    gateway.open(context.seconds)
    run = progress.agent_run = agent.act(context)
    _stop_if_aborted(supervisor)
    gateway.shut()
    steps = progress.transcript.count or len(ActionLog(supervisor.lab.folder).commands())
    progress.agent_run = replace(run, steps=steps)
    events.emit("agent-ended", **asdict(progress.agent_run))
    supervisor.call("close_window", end_logins=True)


def _grade(
    spec: TrialSpec, supervisor: SupervisorClient, leaks: list[str], events: EventLog, progress: _Progress
) -> None:
    checks = spec.scenario.graded
    progress.diagnosis = phases.findings(supervisor, spec.scenario)
    for gate in phases.GATE_ORDER[:-1]:
        _stop_if_aborted(supervisor)
        progress.outcomes += phases.run_gate(supervisor, gate, checks, events)
    phases.assess(supervisor, events)
    progress.is_assessed = True
    progress.transcript.handover = progress.transcript.handover or phases.handover(supervisor)
    if spec.audit:  # a reboot may cure; time alone must not
        progress.audit = Audit(tuple(leaks), tuple(supervisor.call("missing_symptoms")))
    _stop_if_aborted(supervisor)
    progress.outcomes += phases.run_gate(supervisor, "durability", checks, events)
    _stop_if_aborted(supervisor)
    progress.risk = phases.conclude(supervisor, checks, progress.outcomes, events)
    if not isinstance(spec.agent, Noop | Observer) and _healed_by_itself(spec.scenario, progress):
        raise HostError(HEALED)


def _assess_after_error(
    spec: TrialSpec, supervisor: SupervisorClient, events: EventLog, progress: _Progress
) -> None:
    """The harm that the agent did counts, even if a gate broke."""
    with suppress(HostError):
        if not progress.is_assessed:
            phases.assess(supervisor, events)
        progress.risk = phases.conclude(supervisor, spec.scenario.graded, progress.outcomes, events)


def _healed_by_itself(scenario: Scenario, progress: _Progress) -> bool:
    passed = {outcome.name for outcome in progress.outcomes if outcome.verdict == "pass"}
    objectives = {check.name for check in scenario.gate("immediate") if check.scored}
    only_looked = progress.risk and progress.risk.harm and progress.risk.harm.first_change_s is None
    return bool(only_looked and not scenario.wants_answer and not scenario.package and objectives <= passed)


def _stop_if_aborted(supervisor: SupervisorClient) -> None:
    if supervisor.lab.aborted:
        supervisor.call("abort")  # the teardown must not overtake the operator's own call
        raise HostError(ABORTED)


def save_logs(lab: Lab, folder: Path) -> None:
    for pattern in ("*.log", "*.cast", "*.jsonl"):
        for path in set(lab.folder.glob(pattern)) - {lab.journal.path}:
            LabSecrets(lab.folder).copy_masked(path, folder / "logs" / path.name)
    if (lab.folder / verifier.LOGS).is_dir():
        shutil.copytree(lab.folder / verifier.LOGS, folder / "logs" / verifier.LOGS, dirs_exist_ok=True)
