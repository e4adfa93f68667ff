"""Running programs on the controller, and checking its privileges and free disk space."""

import errno
import os
import shlex
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from infrabench.core import interrupt, paths
from infrabench.core.errors import HostError, InfrabenchError, InputError
from infrabench.core.text import last_lines
from infrabench.lab.runner import Completed

_MB = 1024 * 1024
_NEARLY_FULL_MB = 16
_TIGHT_MB = 2000
_STARTS = 3
_FULL = "the disk is full"


def require_root(action: str) -> None:
    if os.geteuid() != 0:
        raise InputError(f"{action} needs root, for namespaces and mounts; run it again with sudo")


def environment() -> dict[str, str]:
    """This process's environment, plus the folders that sudo and cron often leave off the PATH."""
    return {**os.environ, "PATH": os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"}


def which(program: str) -> str | None:
    return shutil.which(program, path=environment()["PATH"])


def run(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    cwd: Path | None = None,
    seconds: float = 120,
    check: bool = True,
    interruptible: bool = True,
) -> str:
    """Return a program's output."""
    done = attempt(argv, env=env, stdin=stdin.encode(), cwd=cwd, seconds=seconds, interruptible=interruptible)
    if check and done.status:
        said = last_lines((done.stderr or done.stdout).decode(errors="replace"))
        raise HostError(f"`{_name(argv)}` failed ({done.status}): {said}")
    return done.stdout.decode(errors="replace")


def attempt(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    cwd: Path | None = None,
    seconds: float = 120,
    interruptible: bool = True,
) -> Completed:
    """Run a program in a session of its own, so that the terminal's Ctrl-C reaches only us."""
    for _ in range(_STARTS):
        done = _run_once(argv, env, stdin, cwd, seconds, interruptible)
        # A child still gets our Ctrl-C between its fork and its new session. It has run nothing, so retry.
        if done != Completed(-signal.SIGINT, b"", b""):
            break
    return done


def _run_once(
    argv: Sequence[str | Path],
    env: Mapping[str, str] | None,
    stdin: bytes,
    cwd: Path | None,
    seconds: float,
    interruptible: bool,
) -> Completed:
    interrupt.check()
    words = [str(word) for word in argv]
    try:
        process = subprocess.Popen(
            words,
            env=env or environment(),
            cwd=cwd or "/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            umask=0o022,
        )
    except FileNotFoundError:
        raise HostError(f"{words[0]} is not installed; `infrabench doctor` lists what is missing") from None
    deadline = time.monotonic() + seconds
    # A thread writes the input, because `communicate` drops the rest of a long input after a timeout.
    feed, process.stdin = process.stdin, None
    threading.Thread(target=_feed, args=(feed, stdin), daemon=True).start()
    with process:
        while True:
            try:
                output, errors = process.communicate(timeout=interrupt.POLL_S)
                break
            except subprocess.TimeoutExpired:
                pass
            try:
                if interruptible:
                    interrupt.check()
                if time.monotonic() > deadline:
                    raise HostError(f"`{_name(argv)}` did not finish in {seconds:g} s")
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
    return Completed(process.returncode, output, errors)


def _feed(pipe: IO[bytes], data: bytes) -> None:
    with suppress(BrokenPipeError), pipe:
        pipe.write(data)


def _name(argv: Sequence[str | Path]) -> str:
    return shlex.join([str(word) for word in argv if not str(word).startswith("-")][:3])


def free_mb(path: Path) -> int:
    existing = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    return shutil.disk_usage(existing).free // _MB


def require_space(megabytes: int, purpose: str) -> None:
    if (free := free_mb(paths.home())) < megabytes:
        raise HostError(f"{purpose} needs {megabytes} MB; {_disk_full(paths.home(), free)}")


def describe(error: BaseException) -> str:
    """Return an error's message. A full disk causes misleading errors, so the message then says so."""
    text = str(error) if isinstance(error, InfrabenchError | OSError) else f"{type(error).__name__}: {error}"
    if _FULL in text:
        return text
    place = paths.home()
    if isinstance(error, OSError) and error.errno == errno.ENOSPC and error.filename:
        place = Path(error.filename).parent
    free = free_mb(place)
    # A program may have deleted its files by now. If much space is free, the full disk was a node's.
    if free < (_TIGHT_MB if os.strerror(errno.ENOSPC) in text else _NEARLY_FULL_MB):
        return f"{_disk_full(place, free)} ({text})"
    return text


def disk_is_full(error: BaseException) -> bool:
    return _FULL in describe(error)


def _disk_full(place: Path, free: int) -> str:
    return f"{_FULL}: {place} has {free} MB free; make room, or move INFRABENCH_HOME or --out"
