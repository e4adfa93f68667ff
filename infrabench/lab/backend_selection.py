"""Choosing a backend. One that cannot run the scenario is refused before anything starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from infrabench.backends import requirements
from infrabench.backends.container.backend import ContainerBackend
from infrabench.core import pace
from infrabench.core.errors import HostError, InputError
from infrabench.core.text import suggest
from infrabench.lab.backend import Backend, PreflightCheck
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario

# The `needs` of a scenario that each backend meets.
PROVIDES = {
    "container": {"bmc", "virtual-power", "virtual-cables", "container-image"},
    "libvirt": {"bmc", "virtual-power", "virtual-cables", "kernel", "block-devices", "virtual-disks"},
    "metal": {"bmc", "kernel", "block-devices"},
}


@dataclass(frozen=True)
class BackendOptions:
    """The options that say where nodes come from."""

    name: str = "auto"
    inventory: Path | None = None
    vault_password_file: Path | None = None
    image: Path | None = None


def able(scenario: Scenario) -> list[str]:
    """The backends that meet the scenario's needs, on a host that has them."""
    return [name for name, provides in PROVIDES.items() if scenario.needs <= provides]


def choose(request: BackendOptions, scenario: Scenario, note: Note) -> Backend:
    """`auto` says which it took, and why."""
    name = request.name.lower()
    request = replace(request, image=scenario.layout.cloud_image or request.image)
    _check_usage(name, request, scenario)
    pace.slowness()
    if name == "metal":
        from infrabench.backends.metal.backend import MetalBackend
        from infrabench.backends.metal.variables import Source

        assert request.inventory
        _require(name, requirements.metal())
        return MetalBackend(Source.of(request.inventory, request.vault_password_file), scenario)
    _require("container" if name == "auto" else name, requirements.container())
    if name == "container" or "libvirt" not in able(scenario):
        return ContainerBackend()
    fits_containers = name == "auto" and "container" in able(scenario) and not request.image
    if fits_containers and not all(line.ok for line in requirements.libvirt()):
        note("using the container backend: libvirt is not installed")
        return ContainerBackend()
    _require("libvirt", requirements.libvirt())
    from infrabench.backends.libvirt import cloud_image, kvm

    if request.image:
        cloud_image.check(request.image)
    obstacle = kvm.obstacle(note)
    if obstacle and fits_containers and scenario.layout.prefers_vms:
        note("this task asks for VMs; --backend container is quicker, if it needs no kernel of its own")
    elif obstacle and fits_containers:
        note(f"using the container backend: {obstacle}")
        return ContainerBackend()
    from infrabench.backends.libvirt.backend import LibvirtBackend

    backend = LibvirtBackend(kvm=not obstacle, cloud_image=request.image)
    if obstacle:
        note(f"using emulated libvirt VMs, with deadlines {backend.slowness:g} times as long: {obstacle}")
    elif name == "auto":
        note("using the libvirt backend: KVM boots a guest")
    return backend


def private_files(request: BackendOptions) -> list[Path]:
    """What says how to log in to the real hosts."""
    given = [path for path in (request.inventory, request.vault_password_file) if path]
    beside = ("host_vars", "group_vars") if request.inventory else ()
    return given + [given[0].parent / name for name in beside]


def _check_usage(name: str, request: BackendOptions, scenario: Scenario) -> None:
    if name != "auto" and name not in PROVIDES:
        raise InputError(f"--backend: there is no {name!r}; {suggest(name, ['auto', *PROVIDES])}")
    if name == "metal" and not request.inventory:
        raise InputError("--backend metal: name the hosts with -i INVENTORY")
    if name != "metal" and (request.inventory or request.vault_password_file):
        raise InputError("-i: only real hosts have one; add --backend metal, or leave the inventory out")
    if request.image and name not in ("auto", "libvirt"):
        raise InputError(f"--image: only VMs boot one, not the {name} backend; use --backend libvirt")
    if request.image and "libvirt" not in able(scenario):
        raise InputError(
            f"--image: {scenario.name} runs in a container; write FROM=TO, as in ubuntu:24.04=base"
        )
    if request.image and not request.image.is_file():
        raise InputError(f"--image: {request.image}: no such file; name a qcow2 cloud image")
    require_able(name, scenario)


def require_able(name: str, scenario: Scenario) -> None:
    if scenario.layout.name and name not in ("auto", *able(scenario)):
        raise InputError(
            f"{scenario.name} is a {scenario.layout.name} task, which the {name} backend cannot run; "
            f"use --backend {able(scenario)[-1]}"
        )
    if name != "auto" and (lacking := scenario.needs - PROVIDES[name]):
        raise InputError(
            f"{scenario.name} needs {', '.join(sorted(lacking))}, which the {name} backend does not provide; "
            f"use --backend {able(scenario)[0]}"
        )


def _require(name: str, lines: Sequence[PreflightCheck]) -> None:
    if problems := [f"{line.subject}: {line.detail}" for line in lines if not line.ok]:
        raise HostError(f"the {name} backend cannot run here: {'; '.join(problems)}")
