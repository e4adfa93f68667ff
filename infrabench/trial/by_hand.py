"""Labs that outlive a command: `scenario up`, and what follows it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from infrabench.core.errors import HostError, InputError
from infrabench.core.text import suggest
from infrabench.grading import scoring
from infrabench.lab.backend import Backend
from infrabench.lab.lab import Lab
from infrabench.results.events import EventLog
from infrabench.results.model import GATES, Grade
from infrabench.scenario.model import Check, Scenario
from infrabench.trial import phases
from infrabench.trial.remote import Remote


def bring_up(scenario: Scenario, backend: Backend, events: EventLog) -> Lab:
    with phases.new_lab(scenario, backend, "scenario up", events) as (lab, origin):
        phases.stage_incident(lab, scenario, backend, origin, events).call("open_window")
        lab.keep()
    return lab


def labs_of(scenario: str) -> list[Lab]:
    """The kept labs of a scenario's name or folder, which need not exist any more."""
    path = Path(os.path.realpath(scenario))
    folder = path.parent if path.suffix.lower() in (".yaml", ".yml") else path
    kept = [lab for lab in Lab.all() if lab.record.kept and lab.record.scenario]
    return [lab for lab in kept if lab.record.scenario == scenario.lower()] or [
        lab for lab in kept if lab.record.folder == str(folder)
    ]


def find_lab(scenario: str, lab_id: str | None) -> Lab | None:
    labs = labs_of(scenario)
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


def select_checks(scenario: Scenario, gates: Sequence[str], names: Sequence[str]) -> list[Check]:
    """The checks in any of `gates` or `names`; with neither, all."""
    known = {check.name.lower() for check in scenario.checks}
    for option, given, choices in (("--gate", gates, set(GATES)), ("--check", names, known)):
        if unknown := [word for word in given if word.lower() not in choices]:
            raise InputError(
                f"{option}: {scenario.name} has no {unknown[0]!r}; {suggest(unknown[0], choices)}"
            )
    gates, names = [gate.lower() for gate in gates], [name.lower() for name in names]
    chosen = [
        c for c in scenario.checks if c.gate in gates or c.name.lower() in names or not (gates or names)
    ]
    if not chosen:
        raise InputError(f"--gate: {scenario.name} has no check in {', '.join(gates)}; choose another gate")
    return chosen


def verify(lab: Lab, scenario: Scenario, checks: Sequence[Check], events: EventLog) -> Grade:
    """Grade the lab as it is. The time spent here, reboots included, is not held against the operator."""
    if not lab.claim("up"):
        raise HostError(f"lab {lab.id} is in use by another command; wait for it to end")
    remote = Remote(lab, events.note)
    try:
        remote.call("reload")
        remote.call("close_window", end_logins=False)
        outcomes = [o for gate in phases.GATE_ORDER for o in phases.run_gate(remote, gate, checks, events)]
    finally:
        remote.post("open_window")
        lab.keep()
    grade = scoring.grade(checks, outcomes)
    return grade if len(checks) == len(scenario.checks) else replace(grade, score=None, safe_score=None)
