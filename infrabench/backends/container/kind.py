"""The entry point of the `container` backend."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from infrabench.backends import requirements
from infrabench.backends.container import podman
from infrabench.lab.backend import Backend
from infrabench.lab.backend_kind import BackendKind, PreflightCheck

_PROGRAMS = {
    "podman": "podman",
    "runc": "runc",  # crun refuses hybrid cgroups
    "mmdebstrap": "mmdebstrap",
    "mkfs.ext4": "e2fsprogs",
    "sysctl": "procps",
}


def container_kind(make: Callable[[], Backend]) -> BackendKind:
    """The kind for a subclass of `ContainerBackend`. `auto` never takes it."""
    return BackendKind(
        make=lambda request: make(),
        provides=frozenset({"bmc", "virtual-power", "virtual-cables", "container-image", "snapshots"}),
        node_type="container",
        preflight=_preflight,
        cleanup=podman.CLEANUP,
    )


def _preflight() -> list[PreflightCheck]:
    limit = Path("/proc/sys/user/max_user_namespaces")
    allowed = limit.exists() and int(limit.read_text()) > 0
    remedy = "disabled; set the sysctl user.max_user_namespaces above 0"
    profile = podman.SECCOMP_PROFILE
    missing = f"there is no {profile}; install golang-github-containers-common"
    return [
        *requirements.check_programs(requirements.COMMON | _PROGRAMS),
        PreflightCheck("user namespaces", allowed, "enabled" if allowed else remedy),
        PreflightCheck("seccomp profile", profile.exists(), str(profile) if profile.exists() else missing),
    ]


def _make() -> Backend:
    from infrabench.backends.container.backend import ContainerBackend

    return ContainerBackend()


CONTAINER = replace(container_kind(_make), auto_priority=0)
