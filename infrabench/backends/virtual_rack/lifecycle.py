"""Bringing a virtual rack up and down."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from infrabench.backends import images
from infrabench.backends.virtual_rack import inventory_files, rack
from infrabench.core.errors import HostError, InputError
from infrabench.lab import network
from infrabench.lab.lab import Lab, LabRecord, owned
from infrabench.results.events import EventLog
from infrabench.scenario.model import Limits, Scenario
from infrabench.trial.client import SupervisorClient

PURPOSE = "rack up"


def bring_up(folder: Path, scenarios: Sequence[Scenario], events: EventLog) -> Lab:
    """Start a rack that is large enough for each of the scenarios, and has their packages in its mirror."""
    folder = folder.resolve()
    if _find(folder):
        raise InputError(f"{folder} already describes a rack; remove it with `infrabench rack down`")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not empty; choose a new folder")
    if any(mark in str(folder) for mark in ("{{", "{%", "{#", "${", "\n")):
        raise InputError(f"{str(folder)!r}: Ansible or ssh would expand this name; choose a plainer one")
    with events.phase("prepare"):
        image = images.stack_image(images.internal_stack("rack_host"), Limits.step_s, events.note)
        stack_images = [images.stack_image(s.stack, s.limits.step_s, events.note) for s in scenarios]
    count = max(len(scenario.nodes) for scenario in scenarios)
    memory_mb = max(node.memory_mb for scenario in scenarios for node in scenario.nodes) + 256
    nic_names = max(scenario.layout.nic_names for scenario in scenarios)
    with owned(LabRecord(PURPOSE, "container", folder=str(folder))) as lab, events.phase("provision"):
        folder.mkdir(parents=True, exist_ok=True)
        prefix = network.seal(lab, rack.plan(count, memory_mb, nic_names)[1].values())
        supervisor = SupervisorClient(lab, events)
        make = partial(
            rack.Rack,
            count=count,
            memory_mb=memory_mb,
            nic_names=nic_names,
            image=image,
            stack_images=stack_images,
        )
        supervisor.start(prefix, make)
        supervisor.ask(rack.Start(folder))
        lab.keep()
    return lab


def living_rack(folder: Path) -> Lab:
    if not (lab := _find(folder)):
        raise InputError(f"{folder} describes no rack that is up; `infrabench lab list` shows those that are")
    return lab


def take_down(folder: Path) -> Lab:
    lab = living_rack(folder)
    if not lab.claim("up", "orphaned"):
        raise HostError(f"lab {lab.id} is in use by another command; end that one first")
    lab.teardown()
    for name in inventory_files.FILES:
        (folder / name).unlink(missing_ok=True)
    return lab


def _find(folder: Path) -> Lab | None:
    wanted = (PURPOSE, str(folder.resolve()))
    return next((lab for lab in Lab.all() if (lab.record.purpose, lab.record.folder) == wanted), None)
