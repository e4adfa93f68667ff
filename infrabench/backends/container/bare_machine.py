"""Creates a container of a `docker` task, with its volumes. bare.py explains how it works."""

import os
import shutil
from pathlib import Path

from infrabench.backends import images
from infrabench.backends.container import bare
from infrabench.backends.container.machine import ContainerMachine
from infrabench.backends.container.overlay import Overlay
from infrabench.core.files import digest
from infrabench.lab import debian
from infrabench.lab.backend import BootSource
from infrabench.lab.inventory import Host
from infrabench.lab.lab import Lab
from infrabench.scenario.layout import Mount, TaskImage
from infrabench.scenario.model import Node

# The size of the disk for what sshd writes.
_TOOLS_MB = 64


def create(
    lab: Lab,
    node: Node,
    host: Host,
    keys: Path,
    boot: BootSource,
    name: str,
    wanted: TaskImage,
    task: Overlay,
) -> ContainerMachine:
    """`name` is the key of the task's image in `boot`. `task` takes the container's changes."""
    assert boot.image
    image = boot.task_images[name]
    tools = Overlay(lab, f"{node.name}.tools", _TOOLS_MB)
    tools.mount(images.layers(boot.image))
    task.mount([image / "root"])
    bare.write_files(tools.root, task.root, keys, host, wanted, image)
    options = [f"--volume={task.root}:/task:exec,suid", f"--hostname={wanted.hostname or node.name}"]
    for at, mount in enumerate(wanted.mounts):
        if mount.volume:
            source = _pinned(lab, _source(lab, mount, boot, node), Path(f"{task.root}.mount{at}"))
            options.append(f"--volume={source}:/mounts/{at}:exec{',ro' * mount.is_read_only}")
    return ContainerMachine(lab, node, host, tools.root, options)


def _source(lab: Lab, mount: Mount, boot: BootSource, node: Node) -> Path:
    """A volume is made for the first container that mounts it."""
    volume = Overlay(lab, f"volume-{digest(mount.volume)[:12]}", node.storage_mb)
    if not volume.root.exists():
        if not (first := _initial_files(mount, boot)):
            first = lab.private / volume.root.name
            shutil.copytree(mount.folder, first) if mount.folder else first.mkdir()
            first.chmod(0o755)
            debian.shift_owners(first)
        volume.mount([first])
        os.chown(volume.root, first.stat().st_uid, first.stat().st_gid)
        volume.root.chmod(first.stat().st_mode & 0o7777)
    if not (source := volume.root / mount.subpath).exists():
        source.mkdir(parents=True)
        os.chown(source, debian.ID_BASE, debian.ID_BASE)
    return source


def _initial_files(mount: Mount, boot: BootSource) -> Path | None:
    """As in Docker, any image that mounts a volume can fill it, or else give it an owner."""
    roots = [((boot.task_images[name] / "root").resolve(), target) for name, target in mount.users]
    found = [
        folder
        for root, target in roots
        if (folder := (root / target.lstrip("/")).resolve()).is_relative_to(root) and folder.is_dir()
    ]
    return max(found, key=lambda f: (any(f.iterdir()), f.stat().st_uid != debian.ID_BASE), default=None)


def _pinned(lab: Lab, source: Path, point: Path) -> Path:
    """podman follows a volume's path at each boot. By then, a container may have put a link in that path."""
    point.mkdir() if source.is_dir() else point.touch()
    lab.journal.record("mount", point)
    lab.run(["mount", "--bind", source, point])
    return point
