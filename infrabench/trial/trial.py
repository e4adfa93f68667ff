"""One agent on one seeded variant of one scenario."""

import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from infrabench.agents.agent import Agent, Assignment
from infrabench.core import interrupt
from infrabench.core.errors import HostError
from infrabench.core.files import write_json
from infrabench.grading import scoring
from infrabench.lab import host
from infrabench.lab.backend import Backend
from infrabench.lab.lab import Lab
from infrabench.results.events import EventLog, Listener
from infrabench.results.model import AgentRun, Audit, Outcome, TrialResult
from infrabench.scenario.load import scenario_digest
from infrabench.scenario.model import Scenario
from infrabench.trial import phases
from infrabench.trial.remote import Remote

ABORTED = "an operator ran `lab abort`"


@dataclass(frozen=True)
class Plan:
    scenario: Scenario
    backend: Backend
    agent_name: str
    agent: Agent
    attempt: int = 1
    keep: bool = False
    # Also search for leaks, and see whether the symptoms last.
    audit: bool = False

    @property
    def label(self) -> str:
        return f"{self.scenario.name} {self.agent_name} seed {self.scenario.seed}"


@dataclass
class _Progress:
    """What a trial has produced so far. It is graded as it stands if the controller breaks."""

    outcomes: list[Outcome] = field(default_factory=list)
    agent_run: AgentRun | None = None
    audit: Audit | None = None
    failure: str | None = None
    kept_lab: str | None = None
    teardown_error: str | None = None


def run_trial(plan: Plan, out: Path, listener: Listener) -> TrialResult:
    """Run it, and leave a folder under `out`. A failure of ours is a result too, with status "error"."""
    scenario, now = plan.scenario, datetime.now(UTC)
    agent = re.sub(r"[^a-z0-9]+", "-", plan.agent_name.lower())[:40].strip("-")
    trial_id = f"{scenario.name}_{agent}_seed{scenario.seed}_{now:%Y%m%dT%H%M%S}_{secrets.token_hex(2)}"
    folder = out / trial_id
    (folder / "logs").mkdir(parents=True)
    fingerprint = scenario_digest(scenario)
    events = EventLog(listener, folder / "events.jsonl")
    events.emit("trial-started", trial_id=trial_id, scenario=scenario.name, agent=plan.agent_name)
    progress = _Progress()
    try:
        _in_a_lab(plan, folder, events, progress)
    except (HostError, OSError) as error:
        if progress.failure or progress.agent_run:  # all but the teardown is over, and the grade stands
            progress.teardown_error = host.describe(error)
        else:
            progress.failure = host.describe(error)
    checks = scenario.checks if progress.agent_run else ()
    result = TrialResult(
        trial_id=trial_id,
        attempt=plan.attempt,
        scenario=scenario.name,
        scenario_digest=fingerprint,
        seed=scenario.seed,
        variant=scenario.variant,
        backend=plan.backend.name,
        sealed=plan.backend.sealed,
        agent=plan.agent_name,
        started_at=now.isoformat(timespec="seconds"),
        timings=events.timings,
        grade=scoring.grade(checks, progress.outcomes, progress.failure),
        agent_run=progress.agent_run,
        audit=progress.audit,
        kept_lab=progress.kept_lab,
        teardown_error=progress.teardown_error,
        slowness=plan.backend.slowness,
    )
    events.emit("trial-ended", status=result.grade.status, score=result.grade.score, error=result.grade.error)
    write_json(folder / "result.json", result.to_json())
    return result


def _in_a_lab(plan: Plan, folder: Path, events: EventLog, progress: _Progress) -> None:
    with phases.new_lab(plan.scenario, plan.backend, "trial", events) as (lab, origin):
        remote = Remote(lab, events.note)
        try:
            try:
                phases.stage_incident(lab, plan.scenario, plan.backend, origin, events)
                _act_and_grade(plan, remote, folder, events, progress)
            except (HostError, OSError) as error:
                interrupt.check()  # the same Ctrl-C may have killed a helper that was just starting
                progress.failure = ABORTED if lab.aborted else host.describe(error)
            with suppress(HostError):
                if (lab.folder / "site.json").exists():
                    remote.call("collect_logs")
                    if plan.keep and not lab.aborted:
                        remote.call("open_window")
                        lab.keep()
                        progress.kept_lab = lab.id
        finally:
            _save_logs(lab, folder, events)


def _act_and_grade(plan: Plan, remote: Remote, folder: Path, events: EventLog, progress: _Progress) -> None:
    scenario = plan.scenario
    leaks = remote.call("find_leaks") if plan.audit else []
    with events.phase("agent"):
        assignment = Assignment(
            brief=scenario.brief,
            access=remote.access,
            seconds=scenario.limits.agent_s * plan.backend.slowness,
            log=folder / "logs/agent.log",
            events=events,
            environment=remote.lab.environment(),
            cut_off=lambda: remote.call("cut_off"),
            aborted=lambda: remote.lab.aborted,
        )
        _stop_if_aborted(remote)
        remote.call("open_window")
        progress.agent_run = plan.agent.act(assignment)
        events.emit("agent-ended", **asdict(progress.agent_run))
        _stop_if_aborted(remote)
        remote.call("close_window", end_logins=True)
    for gate in phases.GATE_ORDER:
        _stop_if_aborted(remote)
        if plan.audit and gate == "durability":  # a reboot may cure; time alone must not
            progress.audit = Audit(tuple(leaks), tuple(remote.call("missing_symptoms")))
        progress.outcomes += phases.run_gate(remote, gate, scenario.checks, events)


def _stop_if_aborted(remote: Remote) -> None:
    if remote.lab.aborted:
        remote.call("abort")  # the teardown must not overtake the operator's own call
        raise HostError(ABORTED)


def _save_logs(lab: Lab, folder: Path, events: EventLog) -> None:
    try:
        for pattern in ("*.log", "probes.jsonl", "writes.jsonl", "power.jsonl"):
            for path in lab.folder.glob(pattern):
                shutil.copyfile(path, folder / "logs" / path.name)
    except OSError as error:
        events.note(f"the logs are incomplete: {host.describe(error)}")
