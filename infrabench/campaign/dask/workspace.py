"""A worker's folders for the trials that it is running."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from infrabench.campaign import resume
from infrabench.core import interrupt, paths
from infrabench.core.errors import HostError
from infrabench.lab.journal import remove_tree
from infrabench.lab.lab import Lab
from infrabench.results.events import Note

OUT = "out"


@contextmanager
def new() -> Iterator[tuple[Path, int]]:
    """Create a folder. Yield it with the descriptor whose lock marks it as in use."""
    _top().mkdir(parents=True, exist_ok=True, mode=0o700)
    with _locked(_top(), fcntl.LOCK_SH):
        folder = _top() / secrets.token_hex(8)
        folder.mkdir()
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield folder, descriptor
    finally:
        os.close(descriptor)
        remove(folder)


def agent_folder(folder: Path) -> Path:
    """This is outside infrabench's home, because the home is hidden from sandboxes."""
    return Path(tempfile.gettempdir(), f"infrabench-agent-{folder.name}")


def remove(folder: Path) -> None:
    with interrupt.shielded():
        remove_tree(agent_folder(folder))
        remove_tree(folder)


def sweep(note: Note, real_hosts: bool) -> None:
    """Remove the labs and folders of trials that were killed."""
    if not _top().is_dir():
        return
    resume.reap(_top(), note, real_hosts)
    # A lab that could not be reaped may still need its scenario's roles.
    needed = {Path(lab.record.folder).parent for lab in Lab.all()}
    with _locked(_top(), fcntl.LOCK_EX):
        for folder in set(_top().iterdir()) - needed:
            with suppress(OSError, HostError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                remove(folder)


def _top() -> Path:
    return paths.home() / "work"


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
