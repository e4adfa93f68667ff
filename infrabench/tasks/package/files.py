"""Prepares a package's files for its nodes."""

import io
import re
import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.core.files import files_under
from infrabench.core.text import runnable_script, unix_script
from infrabench.tasks.package import dockerfile
from infrabench.tasks.package.model import Container

MOST_BYTES = 256 << 20

_SCRIPT_SUFFIXES = (".sh", ".bash", ".py")
# Marker comments may come before the shebang.
_SHEBANG = re.compile(rb"(?:\xef\xbb\xbf)?(?:(?:#[^!\n][^\n]*)?\r?\n)*#! ?/")
_LEADING_COMMENT = re.compile(
    r"(?is)\s*(?:<!--.*?-->|#[^\n]*(?:canary guid|\w-canary\b|benchmark data)[^\n]*)"
)


def without_markers(brief: str) -> str:
    at = 0
    while comment := _LEADING_COMMENT.match(brief, at):
        at = comment.end()
    return brief[at:].lstrip("\n") if at else brief


def is_script(file: Path) -> bool:
    with file.open("rb") as content:
        return file.suffix.lower() in _SCRIPT_SUFFIXES or bool(_SHEBANG.match(content.read(2048)))


def contents(folder: Path) -> Iterator[tuple[str, bytes, int]]:
    """Yield each file's name, content and mode. Scripts lose a BOM and CRLF, and become executable."""
    for file in files_under(folder):
        data, mode = file.read_bytes(), 0o755 if file.stat().st_mode & 0o100 else 0o644
        if is_script(file):
            data, mode = unix_script(data), 0o755
        yield str(file.relative_to(folder)), data, mode


def copy_context(container: Container, target: Path) -> None:
    """Copy the build context unchanged, because a broken script may be the task itself. As exceptions,
    scripts lose a BOM and CRLF if the Dockerfile has them too, and become executable if it runs them.
    """
    assert container.context
    shutil.copytree(container.context, target, symlinks=True)
    for file in filter(is_script, files_under(target)):
        if container.damaged and not file.is_symlink():
            file.write_bytes(unix_script(file.read_bytes()))
        if dockerfile.runs(container.dockerfile, file.name) and not file.is_symlink():
            file.chmod(0o755)


def is_damaged(file: Path) -> bool:
    data = file.read_bytes()
    return unix_script(data) != data


def pack(folder: Path) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data, mode in contents(folder):
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), mode
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def require_small(folder: Path) -> None:
    if sum(file.stat().st_size for file in files_under(folder)) > MOST_BYTES:
        raise InputError(f"{folder}: over the limit of {MOST_BYTES >> 20} MB; download files in a build")


def require_runnable(script: Path) -> None:
    with script.open("rb") as content:
        runnable_script(content.read(4), script)
