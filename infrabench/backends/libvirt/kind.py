"""The entry point of the `libvirt` backend."""

import importlib.util

from infrabench.backends import requirements
from infrabench.backends.container.kind import CONTAINER
from infrabench.backends.libvirt import qemu
from infrabench.lab.backend import Backend
from infrabench.lab.backend_kind import BackendKind, BackendRequest, DeclinedError, PreflightCheck

_PROGRAMS = {
    "libvirtd": "libvirt-daemon and libvirt-daemon-driver-qemu",
    qemu.PROGRAM: qemu.PACKAGE,
    "qemu-img": "qemu-utils",
}


def _preflight() -> list[PreflightCheck]:
    has_bindings = importlib.util.find_spec("libvirt") is not None
    remedy = "not found; install libvirt-dev, then infrabench[libvirt]"
    return [
        *CONTAINER.preflight(),  # the images are built in containers
        *requirements.check_programs(_PROGRAMS),
        PreflightCheck("libvirt-python", has_bindings, "installed" if has_bindings else remedy),
    ]


def _make(request: BackendRequest) -> Backend:
    from infrabench.backends.libvirt import cloud_image, kvm

    image, note = request.options.image, request.note
    if image:
        cloud_image.check(image)
    obstacle = kvm.obstacle(note)
    if obstacle and request.fallback:
        if not request.scenario.layout.prefers_vms:
            raise DeclinedError(obstacle)
        advice = f"--backend {request.fallback} is quicker, if it needs no kernel of its own"
        note(f"this task asks for VMs; {advice}")
    from infrabench.backends.libvirt.backend import LibvirtBackend

    backend = LibvirtBackend(kvm=not obstacle, cloud_image=image)
    if obstacle:
        note(f"using emulated libvirt VMs, with deadlines {backend.slowness:g} times as long: {obstacle}")
    elif request.options.name == "auto":
        note("using the libvirt backend: KVM boots a guest")
    return backend


LIBVIRT = BackendKind(
    make=_make,
    provides=frozenset(
        {"bmc", "virtual-power", "virtual-cables", "kernel", "block-devices", "virtual-disks", "snapshots"}
    ),
    node_type="vm",
    options=("image",),
    preflight=_preflight,
    worker_resource="vms",
    auto_priority=10,
)
