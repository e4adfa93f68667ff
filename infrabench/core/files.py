"""Atomic writes, locks and content hashes."""

import fcntl
import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

# `scenario certify` writes it into a scenario's folder. It is in no digest, and is not copied.
CERTIFICATES = "scenario-certificates.json"
_NOT_CONTENT = {CERTIFICATES, "__pycache__", ".git", ".mypy_cache", ".ruff_cache", ".ansible", ".DS_Store"}


def write_json(path: Path, data: object) -> None:
    """Write atomically: readers see the old file or the complete new one, even after a crash."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    try:
        with _with_filename(path), partial.open("w") as file:
            file.write(json.dumps(data, indent=2) + "\n")
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def append_line(path: Path, data: object) -> None:
    """Add one JSON line in one write, so that several writers can share the file."""
    with _with_filename(path), path.open("ab") as file:
        file.write(json.dumps(data).encode() + b"\n")


@contextmanager
def _with_filename(path: Path) -> Iterator[None]:
    """Add the file's name to an `OSError`. The error of a failed write does not include it."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def read_lines(path: Path) -> list[Any]:
    """Read a file of JSON lines. A line that a kill or a full disk left incomplete is skipped."""
    return _parsed(path.read_bytes()) if path.exists() else []


def lines_from(path: Path, offset: int) -> tuple[list[Any], int]:
    """Return the complete JSON lines after `offset`, and the offset for the next call."""
    if not path.exists():
        return [], offset
    with path.open("rb") as file:
        file.seek(offset)
        data = file.read()
    whole = data[: data.rfind(b"\n") + 1]
    return _parsed(whole), offset + len(whole)


def _parsed(data: bytes) -> list[Any]:
    lines, values = data.splitlines(), []
    with suppress(ValueError):  # five times as fast, but it fails if a line is incomplete
        if len(values := json.loads(b"[" + b",".join(lines) + b"]")) == len(lines):
            return list(values)
    values = []
    for line in lines:
        with suppress(ValueError):
            values.append(json.loads(line))
    return values


def try_lock(file: IO[bytes]) -> bool:
    """Take a lock that the kernel drops when the file is closed or its process dies."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def files_under(path: Path) -> Iterator[Path]:
    """Yield the file, or the folder's files in a stable order. Caches such as `.git` are skipped."""
    if path.is_dir():
        for child in sorted(path.iterdir()):
            if child.name not in _NOT_CONTENT:
                yield from files_under(child)
    elif path.is_file():
        yield path


def digest(*parts: object) -> str:
    """Hash JSON-like values. For a `Path`, hash the relative name and the content of each file."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            for file in files_under(part):
                with file.open("rb") as content:
                    total.update(os.fsencode(file.relative_to(part)) + b"\0")
                    total.update(hashlib.file_digest(content, "sha256").digest())
        else:
            total.update(json.dumps(part, sort_keys=True).encode())
        total.update(b"\1")
    return total.hexdigest()
