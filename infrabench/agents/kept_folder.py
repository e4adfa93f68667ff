"""`$AGENT_LOGS`, a folder for the agent's own files. It is saved as `logs/agent` in the trial's folder."""

import os
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from infrabench.agents.agent import AgentContext
from infrabench.core.credentials import StreamMasker, mask
from infrabench.core.text import printable
from infrabench.lab import journal
from infrabench.lab.lab_secrets import LabSecrets

VARIABLE = "AGENT_LOGS"
SAVED_AS = "agent"

_MOST_MB, _MOST_FILES, _DEEPEST = 64, 1000, 8


@contextmanager
def plain(context: AgentContext, secrets: Sequence[str]) -> Iterator[Path]:
    folder = _create(context)
    yield folder
    _save(folder, context, secrets)


@contextmanager
def with_size_limit(context: AgentContext, secrets: Sequence[str]) -> Iterator[Path]:
    """For a sandbox, which must not be able to fill the controller's disk."""
    folder = _create(context)
    context.lab.journal.record("mount", folder)
    options = f"size={_MOST_MB}m,nr_inodes={10 * _MOST_FILES},mode=0777,nosuid,nodev"
    context.lab.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder])
    try:
        yield folder
        _save(folder, context, secrets)
    finally:
        journal.unmount(folder)


def _create(context: AgentContext) -> Path:
    return Path(tempfile.mkdtemp(prefix="agent-logs-", dir=context.lab.folder)).resolve()


def _save(folder: Path, context: AgentContext, secrets: Sequence[str]) -> None:
    """Nothing that the agent leaves here may fail the trial, because an error would earn it a retry."""
    left_out = copy(folder, context.logs / SAVED_AS, [*secrets, *LabSecrets(context.lab.folder).values()])
    if left_out:
        context.events.note(
            f"{left_out} entries of ${VARIABLE} were not kept; "
            f"it may hold {_MOST_FILES} files with {_MOST_MB} MB, at most {_DEEPEST} folders deep"
        )


def copy(source: Path, target: Path, secrets: Sequence[str]) -> int:
    """Copy the regular files, with the secrets masked. Returns how many entries were left out.

    Root does this, and a process of the agent may still be running. So no link is followed at any step.
    """
    bytes_left, files_left, left_out = _MOST_MB << 20, _MOST_FILES, 0
    for parent, folders, names, descriptor in os.fwalk(source):
        relative = Path(parent).relative_to(source)
        if len(relative.parts) >= _DEEPEST:
            left_out += len(folders)
            folders.clear()
        folders.sort()
        for name in sorted(names):
            try:
                status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                if not stat.S_ISREG(status.st_mode):
                    continue
                if status.st_size > bytes_left or not files_left:
                    left_out += 1
                    continue
                bytes_left, files_left = bytes_left - status.st_size, files_left - 1
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                with os.fdopen(os.open(name, flags, dir_fd=descriptor), "rb") as file:
                    content, masker = file.read(status.st_size) or b"", StreamMasker(secrets)
                saved = target / printable(mask(str(relative / name), secrets))
                saved.parent.mkdir(parents=True, exist_ok=True)
                saved.write_bytes(masker.masked(content) + masker.masked(b""))
            except OSError:
                left_out += 1
    return left_out
