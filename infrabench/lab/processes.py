"""Finding and ending a lab's processes. No pid is recorded, because another process could reuse it."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from infrabench.core import paths
from infrabench.core.wait import wait_until

TAG = "INFRABENCH_LAB_TAG"

Match = Callable[[Path], bool]


def tagged(lab_id: str) -> Match:
    mark = f"{TAG}={lab_id}".encode()
    # An SSH control master writes its socket's path over its arguments and its environment.
    title = f"ssh: {paths.RUNTIME / lab_id}/".encode()

    def match(process: Path) -> bool:
        variables = (process / "environ").read_bytes().split(b"\0")
        return mark in variables or (process / "cmdline").read_bytes().startswith(title)

    return match


def in_namespace(namespace: Path) -> Match:
    return lambda process: (process / "ns/net").samefile(namespace)


def program(process: Path) -> str:
    return (process / "exe").readlink().name.removesuffix(" (deleted)")


def matching(match: Match) -> Iterator[Path]:
    for process in Path("/proc").iterdir():
        if process.name.isdigit() and int(process.name) != os.getpid():
            try:
                found = match(process)
            except OSError:  # it has just ended
                continue
            if found:
                yield process


def end(match: Match, what: str) -> None:
    """Kill until none is left, since one may fork while it is being killed."""

    def none_left() -> bool:
        found = list(matching(match))
        for process in found:
            with suppress(ProcessLookupError):
                os.kill(int(process.name), signal.SIGKILL)
        return not found

    wait_until(none_left, 30, f"{what} still run", every=0.01)
