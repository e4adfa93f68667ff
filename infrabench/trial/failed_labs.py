"""A lab that did not become healthy, left up for the scenario's author. A scenario has at most one."""

import os
import shlex
import threading
from contextlib import suppress
from pathlib import Path

from infrabench.core import interrupt, paths
from infrabench.core.errors import HostError
from infrabench.lab import host
from infrabench.lab.lab import Lab, LeftUpError
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario
from infrabench.trial import kept_labs
from infrabench.trial.client import SupervisorClient
from infrabench.trial.requests import StopWorkload

# What this command has left up, by scenario. Its other trials must neither remove nor rebuild such a lab.
_left_up: dict[Path, LeftUpError] = {}
_leaving = threading.Lock()


def leave_up(supervisor: SupervisorClient, scenario: Scenario, error: HostError) -> HostError:
    """Returns the error to raise. A task package's lab does not stay, as it has no roles to run again."""
    interrupt.check()
    with _leaving:
        if scenario.layout.foreign_scripts or host.disk_is_full(error) or left_by_this_command(scenario):
            return error
        return _leave_up(supervisor, scenario, error)


def _leave_up(supervisor: SupervisorClient, scenario: Scenario, error: HostError) -> HostError:
    lab = supervisor.lab
    try:
        supervisor.ask(StopWorkload())
    except HostError:
        return error
    remove_earlier(scenario, supervisor.events.note)
    others = kept_labs.labs_of(_name_of(scenario))
    purposes = {
        "ssh": f"look at {scenario.entry}",
        "converge": "run the roles and the checks again, after your edit",
        "down": "remove the lab",
    }
    commands = next_commands(_name_of(scenario), lab.id if others else None, purposes)
    left = _left_up[scenario.folder] = LeftUpError(
        f"{host.describe(error)}\nLab {lab.id} is still up, until your next attempt. Next:\n{commands}", lab
    )
    lab.update(failed=True)
    lab.keep()
    return left


def left_by_this_command(scenario: Scenario) -> LeftUpError | None:
    left = _left_up.get(scenario.folder)
    return left if left and left.lab.state() != "gone" else None


def remove_earlier(scenario: Scenario, note: Note) -> None:
    ours = left_by_this_command(scenario)
    for lab in Lab.all():
        record = lab.record
        if not record.failed or record.folder != str(scenario.folder) or (ours and ours.lab.id == lab.id):
            continue
        if lab.claim("up", "orphaned"):
            note(f"removing lab {lab.id}, which a failed attempt left up")
            lab.teardown()


def next_commands(name: str, lab_id: str | None, purposes: dict[str, str]) -> str:
    """Lines to copy. `purposes` maps each verb of `infrabench scenario` to what it is for."""
    command = ("sudo " if "SUDO_USER" in os.environ else "") + "infrabench scenario"
    lines = {
        f"{command} {verb} {shlex.quote(name)}{f' --lab {lab_id}' if lab_id and verb != 'up' else ''}": why
        for verb, why in purposes.items()
    }
    return "\n".join(f"  {line:<{max(map(len, lines))}}  # {why}" for line, why in lines.items())


def _name_of(scenario: Scenario) -> str:
    if scenario.folder.parent == paths.SCENARIOS:
        return scenario.name
    with suppress(ValueError, OSError):
        relative = scenario.folder.relative_to(Path.cwd())
        return f"./{relative}" if relative.parts else "."
    return str(scenario.folder)
