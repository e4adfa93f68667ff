"""Prepares a package's files for its nodes."""

import io
import re
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from infrabench.core.errors import InputError
from infrabench.core.files import files_under
from infrabench.core.text import runnable_script, unix_script
from infrabench.scenario.document import read_text
from infrabench.tasks.package import dockerfile
from infrabench.tasks.package.model import Build

MOST_BYTES = 256 << 20

_IGNORE = ".harborignore"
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
    for file in uploaded(folder):
        data, mode = file.read_bytes(), 0o755 if file.stat().st_mode & 0o100 else 0o644
        if is_script(file):
            data, mode = unix_script(data), 0o755
        yield str(file.relative_to(folder)), data, mode


def uploaded(folder: Path) -> list[Path]:
    """The files that go to a node. In tests/ and solution/, a .harborignore works as a .gitignore does."""
    found = list(files_under(folder)) if folder.exists() else []
    if folder.name.lower() not in ("tests", "solution"):
        return found
    lists = sorted((file for file in found if file.name == _IGNORE), key=lambda file: len(file.parts))
    specs = {file.parent: GitIgnoreSpec.from_lines(read_text(file).splitlines()) for file in lists}

    def is_ignored(path: Path, ending: str) -> bool:
        verdicts = [
            spec.check_file(f"{path.relative_to(top)}{ending}").include
            for top, spec in specs.items()
            if top in path.parents
        ]
        return next((verdict for verdict in reversed(verdicts) if verdict is not None), False)

    return [
        file
        for file in found
        if not (
            file.name == _IGNORE or is_ignored(file, "") or any(is_ignored(top, "/") for top in file.parents)
        )
    ]


def interpreter(script: Path) -> list[str]:
    """The start of the command that runs a script, from its `#!` line.

    bash stands in for sh, since it runs those scripts too, and is found on the PATH, where images differ.
    """
    with script.open("rb") as content:
        line = content.readline(256).decode("utf-8-sig", "replace")
    words = line[2:].strip().split(None, 1) if line.startswith("#!") else []
    if words and re.search(r"/(ba)?sh$", words[0]):
        return ["bash", *words[1:]]
    return ["bash"] if not words or words[1:] == ["sh"] else words


def mention(folders: Iterable[Path], pattern: str) -> bool:
    """Whether a script in these folders matches the regular expression."""
    scripts = (file for folder in folders for file in uploaded(folder) if is_script(file))
    return any(re.search(pattern.encode(), file.read_bytes()) for file in scripts)


def copy_context(build: Build, target: Path) -> None:
    """Copy the build context unchanged, because a broken script may be the task itself. As exceptions,
    scripts lose a BOM and CRLF if the Dockerfile has them too, and become executable if it runs them.
    """
    assert build.context
    shutil.copytree(build.context, target, symlinks=True)
    for file in filter(is_script, files_under(target)):
        if build.damaged and not file.is_symlink():
            file.write_bytes(unix_script(file.read_bytes()))
        if dockerfile.runs(build.dockerfile, file.name) and not file.is_symlink():
            file.chmod(0o755)


def is_damaged(file: Path) -> bool:
    data = file.read_bytes()
    return unix_script(data) != data


def pack(*folders: Path) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data, mode in (file for folder in folders for file in contents(folder)):
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), mode
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def require_small(folder: Path) -> None:
    if sum(file.stat().st_size for file in uploaded(folder)) > MOST_BYTES:
        raise InputError(f"{folder}: over the limit of {MOST_BYTES >> 20} MB; download files in a build")


def require_runnable(script: Path) -> None:
    with script.open("rb") as content:
        runnable_script(content.read(4), script)
