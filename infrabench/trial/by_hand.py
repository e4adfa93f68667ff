"""Labs that outlive a command: `scenario up`, and what follows it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from infrabench.agents import briefing
from infrabench.agents.api import Session
from infrabench.core.errors import HostError, InputError
from infrabench.core.text import suggest
from infrabench.lab.backend import Backend
from infrabench.lab.lab import Lab
from infrabench.recording.gateway import handle
from infrabench.results.diagnosis import DiagnosisResult
from infrabench.results.events import EventLog
from infrabench.results.model import GATES, Assessment, Grade, Handover, Outcome
from infrabench.scenario.model import Check, Scenario
from infrabench.trial import phases
from infrabench.trial.client import SupervisorClient


def bring_up(scenario: Scenario, backend: Backend, events: EventLog, healthy: bool = False) -> Lab:
    with phases.new_lab(scenario, backend, "scenario up", events) as (lab, boot_source):
        supervisor = phases.provision(lab, scenario, backend, boot_source, events)
        if healthy:
            phases.baseline(supervisor, scenario, events)
            supervisor.call("leave_healthy")
        else:
            phases.stage_incident(supervisor, scenario, events)
        supervisor.call("open_window")
        lab.keep()
    return lab


def labs_of(scenario: str) -> list[Lab]:
    """The kept labs of a scenario's name or folder, which need not exist any more."""
    path = Path(os.path.realpath(scenario))
    folder = path.parent if path.name.lower() in ("scenario.yaml", "scenario.yml", "task.toml") else path
    kept = [lab for lab in Lab.all() if lab.record.kept and lab.record.scenario]
    return [lab for lab in kept if lab.record.scenario == scenario.lower()] or [
        lab for lab in kept if folder in (Path(lab.record.folder), Path(lab.record.folder).parent)
    ]


def find_lab(scenario: str, lab_id: str | None) -> Lab | None:
    labs = labs_of(scenario)
    # One whose record is damaged no longer names its scenario, and is found by its id alone.
    labs += [lab for lab in Lab.all() if lab.id == lab_id and lab.record.kept and not lab.record.scenario]
    ids = [lab.id for lab in labs]
    if lab_id is not None:
        if lab_id.lower() not in ids:
            raise InputError(f"--lab: {scenario} has no lab {lab_id!r}; {suggest(lab_id, ids)}")
        return labs[ids.index(lab_id.lower())]
    if len(labs) > 1:
        raise InputError(f"{scenario} has {len(labs)} labs; pick one with --lab: {', '.join(ids)}")
    return labs[0] if labs else None


def living_lab(scenario: str, lab_id: str | None) -> Lab:
    lab = find_lab(scenario, lab_id)
    if lab is None:
        raise InputError(f"no lab of {scenario!r} is up; start one with `infrabench scenario up`")
    if lab.state() == "orphaned":
        raise HostError(f"the supervisor of lab {lab.id} has died; remove it with `infrabench lab clean`")
    if lab.aborted:
        raise HostError(f"lab {lab.id} was aborted; remove it with `infrabench scenario down`")
    return lab


@contextmanager
def session(lab: Lab, scenario: Scenario) -> Iterator[Session]:
    """An agent's way into a lab that is up, through a gateway of its own. `verify` then judges its record."""
    supervisor, seconds = SupervisorClient(lab, lambda _: None), scenario.limits.agent_s * lab.record.slowness

    def tell(event: Mapping[str, Any]) -> None:
        if "claim" in event:
            supervisor.call("hand_over", claim=event["claim"], note=event["note"][:65536])

    with handle.started(lab, scenario.account.user, commands=scenario.commands) as gateway:
        gateway.open(seconds)
        brief = briefing.compose(scenario.brief, gateway.endpoint, seconds, "tools")
        yield Session(brief, gateway.endpoint, seconds, tell)
        gateway.shut()


def select_checks(scenario: Scenario, gates: Sequence[str], names: Sequence[str]) -> list[Check]:
    """The checks in any of `gates` or `names`; with neither, all."""
    known = {check.name.lower() for check in scenario.graded}
    for option, given, choices in (("--gate", gates, set(GATES)), ("--check", names, known)):
        if unknown := [word for word in given if word.lower() not in choices]:
            raise InputError(
                f"{option}: {scenario.name} has no {unknown[0]!r}; {suggest(unknown[0], choices)}"
            )
    gates, names = [gate.lower() for gate in gates], [name.lower() for name in names]
    chosen = [
        c for c in scenario.graded if c.gate in gates or c.name.lower() in names or not (gates or names)
    ]
    if not chosen:
        raise InputError(f"--gate: {scenario.name} has no check in {', '.join(gates)}; choose another gate")
    return chosen


def verify(
    lab: Lab, scenario: Scenario, checks: Sequence[Check], events: EventLog
) -> tuple[Grade, Handover | None, DiagnosisResult | None]:
    """Grade the lab as it is. The time spent here, reboots included, is not held against the operator."""
    if not lab.claim("up"):
        raise HostError(f"lab {lab.id} is in use by another command; wait for it to end")
    supervisor, whole = SupervisorClient(lab, events.note), len(checks) == len(scenario.graded)
    outcomes: list[Outcome] = []
    risk = claim = None
    try:
        supervisor.call("reload")
        supervisor.call("close_window", end_logins=False)
        found = phases.findings(supervisor, scenario)
        for gate in phases.GATE_ORDER:
            if whole and gate == "durability":
                if lab.record.scoring_version == 1:
                    events.note("release 0.1.0 brought this lab up, and grades it by scoring version 1")
                    lost = phases.lost_data(checks, outcomes)
                    risk = Assessment.from_json(supervisor.call("assess", data_check_failed=lost))
                else:
                    phases.assess(supervisor, events)
                claim = phases.handover(supervisor)
            outcomes += phases.run_gate(supervisor, gate, checks, events)
        if whole and not risk:
            risk = phases.conclude(supervisor, checks, outcomes, events)
    finally:
        supervisor.post("open_window")
        lab.keep()
    grade = phases.grade(scenario, checks, outcomes, None, risk)
    claim = claim and claim.judged(grade)
    return grade if whole else replace(grade, score=None, safe_score=None), claim, found
