"""A node's root file system: shared read-only layers, and a folder on top for the node's changes."""

import os
from collections.abc import Sequence
from pathlib import Path

from infrabench.backends.container import disk
from infrabench.lab.debian import ID_BASE
from infrabench.lab.journal import remove_tree, unmount
from infrabench.lab.lab import Lab


class Overlay:
    def __init__(self, lab: Lab, name: str, size_mb: int | None = None) -> None:
        """With a size, the changes go to a separate disk. Without a size, they can become a layer."""
        self._lab = lab
        self._size_mb = size_mb
        self._folder = lab.folder / "nodes" / name
        # All labs map root to the same id. Only that id and the real root may reach a node's setuid files.
        self._parent = lab.runtime / "nodes"
        self.root = self._parent / name

    def mount(self, layers: Sequence[Path]) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        os.chown(self._parent, 0, ID_BASE)
        self._parent.chmod(0o710)
        self._folder.mkdir(parents=True)
        if self._size_mb:
            disk.mount(self._lab, self._folder, self._size_mb)
        for name in ("upper", "work"):
            (self._folder / name).mkdir()
        (self._folder / "upper").chmod(0o755)
        os.chown(self._folder / "upper", ID_BASE, ID_BASE)
        # A node can read its mount options. Short relative names tell it nothing, and need no escaping.
        for at, layer in enumerate(layers):
            (self._folder / f"l{at}").symlink_to(layer)
        lower = ":".join(f"l{at}" for at in range(len(layers)))
        # With these features off, an upper folder is self-contained, and can later serve as a lower one.
        options = f"lowerdir={lower},upperdir=upper,workdir=work,index=off,metacopy=off,redirect_dir=off"
        if self._size_mb:
            options += ",xino=on"  # one device number for all its files, as `du -x` expects
        self._lab.journal.record("mount", self.root)
        self._lab.run(["mount", "-t", "overlay", "-o", options, "rootfs", self.root], cwd=self._folder)

    def discard(self) -> None:
        """Delete the changes. The overlay may then be mounted again."""
        unmount(self.root)
        unmount(self._folder)
        remove_tree(self._folder)

    def detach(self, destination: Path) -> None:
        """Make the changes a layer. Unlike `podman commit`, this takes no time and keeps sparse files."""
        unmount(self.root)
        (self._folder / "upper").rename(destination)
