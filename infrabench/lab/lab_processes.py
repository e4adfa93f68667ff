"""Starts a lab's supervisor and gateways. All of a command's labs share one fork server."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from infrabench.core import ipc
from infrabench.core.ipc import Channel, Received, Sent
from infrabench.lab import host, priority, processes
from infrabench.lab.forks import ForkServer, Place

# An interpreter reads these variables only when it starts, so a change of one needs a new server.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_")
# A fork writes its name over the server's arguments, and its lab's tag over the environment. Each needs room.
_ROOM = 40

_lock = threading.Lock()
_servers: dict[frozenset[tuple[str, str]], ForkServer] = {}


@contextmanager
def forked_from_here() -> Iterator[None]:
    """For a command that has done its imports. The server is then a copy of it, and repeats none of them."""
    room = min(len(Path("/proc/self", name).read_bytes()) for name in ("cmdline", "environ"))
    if threading.active_count() > 1 or room < _ROOM:
        yield
        return
    _servers[_settings()] = ForkServer.fork()
    try:
        yield
    finally:
        _servers.clear()


def _server() -> ForkServer:
    with _lock:
        if (found := _servers.get(_settings())) is None or found.has_ended:
            _servers.clear()
            env = host.environment() | {processes.TAG: "-" * _ROOM}
            found = _servers[_settings()] = ForkServer.spawn(env)
        return found


def preload(names: Sequence[str]) -> None:
    _server().preload(names)


def start(
    main: Callable[[Channel[Received, Sent]], None],
    *,
    prefix: Sequence[str],
    env: Mapping[str, str],
    output: IO[bytes],
    pass_fds: Sequence[int] = (),
) -> tuple[Callable[[], None], Channel[Sent, Received]]:
    """Like `ipc.spawn`. Returns the channel, after a function that kills the process and waits for it."""
    if place := _place_of(prefix):
        fork, channel = _server().start(main, env=env, output=output.fileno(), place=place, pass_fds=pass_fds)
        return fork.kill, channel
    process, channel = ipc.spawn(main, prefix=prefix, env=env, output=output, pass_fds=pass_fds)
    threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie

    def kill() -> None:
        process.kill()
        process.wait()

    return kill, channel


def _place_of(prefix: Sequence[str]) -> Place | None:
    """None for a plugin's own kind of prefix. Only a new program can run under that."""
    match prefix:
        case []:
            return Place()
        case ["nsenter", option, "--"] if option.startswith("--net="):
            return Place(network=option.removeprefix("--net="))
        case ["sh", "-c", priority.JOIN, folder, *rest] if inner := _place_of(rest):
            return Place((folder, *inner.cgroups), inner.network)
    return None


def _settings() -> frozenset[tuple[str, str]]:
    return frozenset(item for item in os.environ.items() if item[0].startswith(_READ_AT_START))
