"""The phases that `run`, `scenario up` and `scenario verify` share."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from infrabench.grading import scoring
from infrabench.lab import cache, host
from infrabench.lab.backend import Backend, BootSource
from infrabench.lab.lab import Lab, LabRecord, owned
from infrabench.results.diagnosis import DiagnosisResult
from infrabench.results.events import EventLog
from infrabench.results.model import SCORING_VERSION, Assessment, Grade, Handover, Outcome
from infrabench.scenario.model import Check, Scenario
from infrabench.tasks.package import reward
from infrabench.trial import snapshot
from infrabench.trial.client import SupervisorClient
from infrabench.trial.scheduler_hook import NO_SCHEDULER, SchedulerHook, Stage

# Decommission goes before durability, whose reboots would tidy up for the agent.
GATE_ORDER = ("immediate", "live", "decommission", "durability")


@contextmanager
def new_lab(
    scenario: Scenario, backend: Backend, purpose: str, events: EventLog, trial: Path | None = None
) -> Iterator[tuple[Lab, BootSource]]:
    with ExitStack() as for_life:
        with cache.in_use():  # until the lab's record says which entries are
            with events.phase("prepare"):
                boot_source = snapshot.prepare(scenario, backend, events.note)
                host.require_space(100 * len(scenario.nodes), "a lab")
            record = LabRecord(
                *(purpose, backend.name, scenario.name, str(scenario.folder), scenario.seed),
                slowness=backend.slowness,
                trial=str(trial.resolve()) if trial else "",
                uses=[cache.name_of(entry) for entry in (boot_source.image, boot_source.snapshot) if entry],
                options=scenario.package.package_options.to_json() if scenario.package else {},
                posed=asdict(scenario.pinned),
                scoring_version=SCORING_VERSION,
            )
            lab = for_life.enter_context(owned(record, lambda: events.phase("teardown")))
        events.emit("lab-created", lab=lab.id)
        yield lab, boot_source


def provision(
    lab: Lab,
    scenario: Scenario,
    backend: Backend,
    boot_source: BootSource,
    events: EventLog,
    hook: SchedulerHook = NO_SCHEDULER,
) -> SupervisorClient:
    hook.enter(Stage.BOOTING, events)
    with events.phase("provision"):
        supervisor = SupervisorClient.start(
            lab, scenario, backend, boot_source, events.note, hook.enclose(lab)
        )
        supervisor.call("provision")
        supervisor.call("equip")
    return supervisor


def baseline(supervisor: SupervisorClient, scenario: Scenario, events: EventLog) -> None:
    with events.phase("baseline"):
        supervisor.call("baseline", data_seed=str(scenario.seed), preload=scenario.workload.preload)


def stage_incident(
    supervisor: SupervisorClient, scenario: Scenario, events: EventLog, hook: SchedulerHook = NO_SCHEDULER
) -> None:
    """From running nodes to a confirmed incident."""
    hook.enter(Stage.STAGING, events)
    baseline(supervisor, scenario, events)
    with events.phase("inject"):
        supervisor.call("inject")
    hook.enter(Stage.CONFIRMING, events)
    with events.phase("confirm"):
        supervisor.call("confirm")


def assess(supervisor: SupervisorClient, events: EventLog) -> None:
    """Before the durability gate."""
    with events.phase("risk"):
        supervisor.call("assess")


def conclude(
    supervisor: SupervisorClient, checks: Sequence[Check], outcomes: Sequence[Outcome], events: EventLog
) -> Assessment:
    """After it."""
    with events.phase("recovery"):
        return Assessment.from_json(
            supervisor.call("conclude", data_check_failed=lost_data(checks, outcomes))
        )


def lost_data(checks: Sequence[Check], outcomes: Sequence[Outcome]) -> bool:
    guards = {check.name for check in checks if check.guards_data}
    return any(outcome.name in guards and outcome.verdict == "fail" for outcome in outcomes)


def grade(
    scenario: Scenario,
    checks: Sequence[Check],
    outcomes: Sequence[Outcome],
    failure: str | None,
    risk: Assessment | None,
) -> Grade:
    failure = failure or (risk.stall if risk else None)
    return (reward.grade if scenario.package else scoring.grade)(checks, outcomes, failure, risk)


def handover(supervisor: SupervisorClient) -> Handover | None:
    """What was left with the `handover` command."""
    left = supervisor.call("handover")
    return Handover(**left) if left else None


def findings(supervisor: SupervisorClient, scenario: Scenario) -> DiagnosisResult | None:
    return DiagnosisResult.from_json(supervisor.call("findings")) if scenario.commands else None


def run_gate(
    supervisor: SupervisorClient, gate: str, checks: Sequence[Check], events: EventLog
) -> list[Outcome]:
    """Run those of `checks` that belong to the gate. With none, it is skipped, and so are its reboots."""
    names = [check.name for check in checks if check.gate == gate]
    if not names:
        return []
    with events.phase(gate):
        outcomes = [Outcome(**fields) for fields in supervisor.call("gate", name=gate, checks=names)]
        for outcome in outcomes:
            events.emit(
                "check", gate=gate, name=outcome.name, verdict=outcome.verdict, message=outcome.message
            )
    return outcomes
