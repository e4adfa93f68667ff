"""The podman options that every container of ours needs."""

import os
import resource
from collections.abc import Sequence
from pathlib import Path

from infrabench.lab.debian import ID_BASE, ID_COUNT
from infrabench.lab.journal import LABEL, PODMAN
from infrabench.lab.lab import Lab


def call(lab: Lab, *words: str | Path) -> str:
    return lab.run([*PODMAN, *words]).strip()


def create(lab: Lab, node: str, root: Path, options: Sequence[str], command: Sequence[str]) -> str:
    """Return the new container's name."""
    name = f"{lab.name}-{node}"
    lab.journal.record("cgroup", lab.name)
    lab.journal.record("container", name)
    call(
        lab,
        "create",
        f"--name={name}",
        f"--label={LABEL}={lab.id}",
        f"--cgroup-parent=/{lab.name}",
        f"--uidmap=0:{ID_BASE}:{ID_COUNT}",
        f"--gidmap=0:{ID_BASE}:{ID_COUNT}",
        *limits(),
        "--http-proxy=false",  # the controller's proxy variables may hold a login
        "--no-hosts",
        "--log-driver=none",
        *options,
        "--rootfs",
        root,
        *command,
    )
    return name


def protect_own_files(pid: int) -> None:
    """For a container that runs nothing yet. podman lends it files such as /run/.containerenv.

    They lie on the controller's disk, so the container's root must not be able to make them grow.
    """
    for line in Path(f"/proc/{pid}/mountinfo").read_text().splitlines():
        source, point = line.split(" ")[3:5]
        if "/userdata/" in source and (lent := Path(f"/proc/{pid}/root{point}")).is_file():
            os.chown(lent, 0, 0, follow_symlinks=False)


def limits() -> list[str]:
    """podman's own defaults are refused where root may not raise its limits."""
    return [_ulimit("nofile", resource.RLIMIT_NOFILE, 131072), _ulimit("nproc", resource.RLIMIT_NPROC, 32768)]


def _ulimit(name: str, which: int, wanted: int) -> str:
    hard = resource.getrlimit(which)[1]
    limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    return f"--ulimit={name}={limit}:{limit}"
