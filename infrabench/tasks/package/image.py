"""Builds the image of a `docker` task's container, and caches it as a folder tree."""

import os
from pathlib import Path

from infrabench.backends.container import podman
from infrabench.core.errors import HostError
from infrabench.core.files import digest, files_under
from infrabench.lab import cache, debian, host
from infrabench.lab.lab import Lab, LabRecord
from infrabench.results.events import Note
from infrabench.tasks.package import dockerfile, layer_store
from infrabench.tasks.package.model import Build

_SHELLS = ("bin/bash", "usr/bin/bash", "usr/local/bin/bash")
_CODE = [Path(__file__).with_name(name) for name in ("image.py", "layer_store.py", "heredocs.py")]


def obtain(build: Build, name: str, note: Note) -> Path:
    bases = dockerfile.bases_of(build.dockerfile)
    ours = debian.base_image(note) if dockerfile.OUR_IMAGE in bases else None
    # Images in the user's podman store. A registry would not have them.
    local = {base: found for base in bases if base != dockerfile.OUR_IMAGE and (found := _local_id(base))}

    def make(lab: Lab, product: Path) -> None:
        host.require_space(3000, "building a task's image")
        note(f"building the image of {name} (once)")
        with layer_store.opened(lab, build.seconds, note) as store:
            if ours:
                store.add_tree(ours, dockerfile.OUR_IMAGE)
            for base, image_id in local.items():
                store.add_image(image_id, base)
            for base in set(bases) - {dockerfile.OUR_IMAGE, *local}:
                store.pull(base)
            store.build(build)
            store.export(product)

    programs = [bool(f.stat().st_mode & 0o100) for f in files_under(build.context)] if build.context else []
    key = digest(build.dockerfile, build.context, programs, ours and ours.name, local, *_CODE)
    return cache.obtain("images", key, LabRecord("image"), make, note, name)


def require_bash(image: Path, build: Build) -> None:
    if not any(os.path.lexists(image / "root" / shell) for shell in _SHELLS):
        raise HostError(f"{build.source} has no bash, which the task's scripts are run with; install it")


def _local_id(image: str) -> str:
    """Use the short name, because podman stores an image built as `mine` under localhost/mine."""
    argv = [*podman.PODMAN, "image", "inspect", "--format={{.Id}}", "--", dockerfile.short_name(image)]
    return host.run(argv, check=False, interruptible=False).strip()
