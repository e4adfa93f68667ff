"""Checking that the controller has the programs that a backend runs."""

from collections.abc import Mapping

from infrabench.lab import host
from infrabench.lab.backend_kind import PreflightCheck

# Every bundled backend needs these. Each program has the Debian package that installs it.
COMMON = {
    "ip": "iproute2",
    "nsenter": "util-linux",
    "mount": "mount",
    "ssh": "openssh-client",
    "ipmi_sim": "openipmi",
}


def check_programs(packages: Mapping[str, str]) -> list[PreflightCheck]:
    return [
        PreflightCheck(program, bool(path := host.which(program)), path or f"not found; install {package}")
        for program, package in packages.items()
    ]
