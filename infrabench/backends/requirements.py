"""What each backend needs of the controller. Looking changes nothing."""

import importlib.util
import platform
from collections.abc import Mapping
from pathlib import Path

from infrabench.lab import host
from infrabench.lab.backend import PreflightCheck

QEMU = f"qemu-system-{platform.machine()}"

# Each program, and the Debian package that has it.
_EVERYWHERE = {
    "ip": "iproute2",
    "nsenter": "util-linux",
    "mount": "mount",
    "ssh": "openssh-client",
    "ipmi_sim": "openipmi",
}
_CONTAINERS = {
    "podman": "podman",
    "runc": "runc",  # crun refuses hybrid cgroups
    "mmdebstrap": "mmdebstrap",
    "mkfs.ext4": "e2fsprogs",
    "sysctl": "procps",
}
_VMS = {
    "libvirtd": "libvirt-daemon and libvirt-daemon-driver-qemu",
    QEMU: "qemu-system-arm" if platform.machine() == "aarch64" else "qemu-system-x86",
    "qemu-img": "qemu-utils",
}


def metal() -> list[PreflightCheck]:
    return _programs(_EVERYWHERE)


def container() -> list[PreflightCheck]:
    limit = Path("/proc/sys/user/max_user_namespaces")
    allowed = limit.exists() and int(limit.read_text()) > 0
    remedy = "disabled; set the sysctl user.max_user_namespaces above 0"
    return [
        *_programs(_EVERYWHERE | _CONTAINERS),
        PreflightCheck("user namespaces", allowed, "enabled" if allowed else remedy),
    ]


def libvirt() -> list[PreflightCheck]:
    """Beside what containers need: the images are built in them."""
    bound = importlib.util.find_spec("libvirt") is not None
    remedy = "not found; install libvirt-dev, then infrabench[libvirt]"
    return [*_programs(_VMS), PreflightCheck("libvirt-python", bound, "installed" if bound else remedy)]


def _programs(packages: Mapping[str, str]) -> list[PreflightCheck]:
    return [
        PreflightCheck(program, bool(path := host.which(program)), path or f"not found; install {package}")
        for program, package in packages.items()
    ]
