"""Finds the labs that `scenario up` and `run --keep` have left running."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from infrabench.core.errors import HostError, InputError
from infrabench.core.text import suggest
from infrabench.lab.lab import Lab

if TYPE_CHECKING:
    from infrabench.results.events import EventLog
    from infrabench.trial.client import SupervisorClient


def labs_of(scenario: str) -> list[Lab]:
    """Return the kept labs of a scenario, given its name or its folder. The folder may be gone."""
    path = Path(os.path.realpath(scenario))
    folder = path.parent if path.name.lower() in ("scenario.yaml", "scenario.yml", "task.toml") else path
    kept = [lab for lab in Lab.all() if lab.record.kept and lab.record.scenario]
    return [lab for lab in kept if lab.record.scenario == scenario.lower()] or [
        lab for lab in kept if folder in (Path(lab.record.folder), Path(lab.record.folder).parent)
    ]


def find_lab(scenario: str, lab_id: str | None) -> Lab | None:
    labs = labs_of(scenario)
    # A lab with a damaged record no longer names its scenario, so only its id can find it.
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


def supervisor_of(lab: Lab, events: "EventLog") -> "SupervisorClient":
    """The imports are here because `scenario ssh` needs none of them, and they take half a second."""
    from infrabench.trial import first_release
    from infrabench.trial.client import SupervisorClient

    return (first_release.Client if first_release.serves(lab) else SupervisorClient)(lab, events)
