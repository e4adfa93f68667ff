"""Starts our processes as forks of a fork server, which has done their imports and nothing else.

A fork takes milliseconds, and a new interpreter up to a second of CPU time. The server has no threads and
runs no job itself, so each fork starts from the same state.
"""

import ctypes
import fcntl
import gc
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NoReturn, Self

from infrabench.core import ipc, pidfd
from infrabench.core.ipc import Channel, Received, Sent
from infrabench.lab import processes

# With Python's default of 700, reading a node's state spends half its time in the garbage collector.
GC_THRESHOLD = 50_000
_MOST_DESCRIPTORS = 253  # in one message; see unix(7)
_CLONE_NEWNET = 0x40000000


@dataclass(frozen=True)
class Place:
    """Where a fork runs. By default, it stays in the server's cgroup and network namespace."""

    cgroups: tuple[str, ...] = ()
    network: str | None = None
    cwd: Path = Path("/")


@dataclass(frozen=True)
class _Job:
    main: str
    env: dict[str, str]
    place: Place
    pass_fds: tuple[int, ...]


class Fork:
    def __init__(self, control: Connection) -> None:
        self._control = control

    def kill(self) -> None:
        """Return once the process has ended."""
        with self._control, _as_socket(self._control) as link, suppress(ConnectionError):
            for process in socket.recv_fds(link, 1, 1)[1]:  # there is none if the server died before the fork
                with suppress(ProcessLookupError):
                    pidfd.send_signal(process, signal.SIGKILL)
                poller = select.poll()
                poller.register(process, select.POLLIN)
                poller.poll()
                os.close(process)


class ForkServer:
    """Any thread may use it. The server ends when this object is closed or gone, and its forks run on."""

    def __init__(self, channel: Channel[Any, Any]) -> None:
        self._channel = channel

    @classmethod
    def spawn(cls, env: Mapping[str, str]) -> Self:
        """The server is a new interpreter."""
        process, channel = ipc.spawn(_serve, env=env, output=subprocess.DEVNULL)
        threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie
        return cls(channel)

    @classmethod
    def fork(cls) -> Self:
        """The server is a copy of this process, which must have no other thread."""
        ours, theirs = Pipe()
        with theirs:
            if not (pid := os.fork()):
                _run_and_exit(lambda: _become_server(theirs))
        threading.Thread(target=_reap, args=(pid,), daemon=True).start()
        return cls(Channel(ours))

    @property
    def has_ended(self) -> bool:
        return self._channel.is_readable()

    def close(self) -> None:
        self._channel.close()

    def preload(self, names: Sequence[str]) -> None:
        """Have the server import each "module", and call each "module:function"."""
        self._request(tuple(names), ()).close()

    def start(
        self,
        main: Callable[[Channel[Received, Sent]], None],
        *,
        env: Mapping[str, str],
        output: int,
        place: Place,
        pass_fds: Sequence[int] = (),
    ) -> tuple[Fork, Channel[Sent, Received]]:
        """Like `ipc.spawn`. It does not wait for the server, and any failure closes the channel."""
        ours, theirs = Pipe()
        job = _Job(f"{main.__module__}:{main.__qualname__}", dict(env), place, tuple(pass_fds))
        with theirs:
            return Fork(self._request(job, [theirs.fileno(), output, *pass_fds])), Channel(ours)

    def _request(self, request: _Job | tuple[str, ...], descriptors: Sequence[int]) -> Connection:
        """Each request has its own connection, so that those of two threads cannot mix."""
        ours, theirs = Pipe()
        with suppress(ConnectionError):
            with theirs, _as_socket(self._channel) as link:
                socket.send_fds(link, [b"."], [theirs.fileno(), *descriptors])
            ours.send(request)
        return ours


def _as_socket(connection: Connection | Channel[Any, Any]) -> socket.socket:
    link = socket.socket(fileno=os.dup(connection.fileno()))
    link.setblocking(True)  # whatever `socket.setdefaulttimeout` says
    return link


def _reap(pid: int) -> None:
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)


def _run_and_exit(work: Callable[[], None]) -> NoReturn:
    """A fork must never return into its parent's code."""
    try:
        Context().run(work)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _become_server(connection: Connection) -> None:
    """Give up the parent's terminal, signal handlers, files and locks."""
    gc.freeze()  # the parent's objects must not close the descriptors that take the numbers of theirs
    os.setsid()
    os.umask(0o022)
    os.chdir("/")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    kept = fcntl.fcntl(connection, fcntl.F_DUPFD_CLOEXEC, 3)
    null = os.open(os.devnull, os.O_RDWR)
    for number in range(3):
        os.dup2(null, number)
    for number in set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, kept}:  # noqa: PTH208
        with suppress(OSError):
            os.close(number)
    sys.stdout = sys.stderr = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    _show_as(f"{__name__}:{_serve.__name__}")
    _serve(Channel(Connection(kept)))


def _serve(channel: Channel[Any, Any]) -> None:
    gc.set_threshold(GC_THRESHOLD)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps the forks
    with channel:
        link = _as_socket(channel)
    while descriptors := socket.recv_fds(link, 1, _MOST_DESCRIPTORS)[1]:
        first, *others = descriptors
        with Connection(first) as control, suppress(EOFError, OSError):
            _answer(link, control, others)
        for descriptor in others:
            os.close(descriptor)


def _answer(link: socket.socket, control: Connection, descriptors: Sequence[int]) -> None:
    request = control.recv()
    if not isinstance(request, _Job):
        for name in request:
            with suppress(Exception):  # the fork that needs it meets the same error, and reports it
                loaded = pkgutil.resolve_name(name)
                if ":" in name:
                    loaded()
        return
    with suppress(Exception):
        pkgutil.resolve_name(request.main)
    gc.freeze()  # a garbage collection would touch, and so copy, all the memory that the fork shares
    if not os.fork():
        _run_and_exit(lambda: _run(request, link, control, descriptors))


def _run(job: _Job, server: socket.socket, control: Connection, descriptors: Sequence[int]) -> None:
    server.close()
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    process = pidfd.of(os.getpid())
    with control, _as_socket(control) as link, suppress(ConnectionError):
        socket.send_fds(link, [b"."], [process])
    os.close(process)
    channel = _take_descriptors(descriptors, job.pass_fds)
    _set_environment(job.env)
    _show_as(job.main)
    _enter(job.place)
    pkgutil.resolve_name(job.main)(channel)


def _take_descriptors(received: Sequence[int], numbers: Sequence[int]) -> Channel[Any, Any]:
    """Give the passed descriptors the numbers that they have in the sender."""
    floor = max([*received, *numbers]) + 1
    channel, output, *passed = (fcntl.fcntl(one, fcntl.F_DUPFD_CLOEXEC, floor) for one in received)
    for descriptor in received:
        os.close(descriptor)
    for descriptor, number in ((output, 1), (output, 2), *zip(passed, numbers, strict=True)):
        os.dup2(descriptor, number)
    for descriptor in (output, *passed):
        os.close(descriptor)
    return Channel(Connection(channel))


def _set_environment(env: Mapping[str, str]) -> None:
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None  # it remembers TMPDIR


def _show_as(title: str) -> None:
    """Replace the arguments and the environment in /proc, where `ps` and a lab's teardown read them."""
    _set_environment(dict(os.environ))  # the C library then has copies, and no longer uses that memory
    tag = f"{processes.TAG}={os.environ.get(processes.TAG, '')}"
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    arguments, arguments_end, variables, variables_end = map(int, fields[45:49])
    for text, start, end in ((title, arguments, arguments_end), (tag, variables, variables_end)):
        ctypes.memset(start, 0, end - start)
        ctypes.memmove(start, text.encode(), max(min(len(text), end - start - 1), 0))


def _enter(place: Place) -> None:
    for folder in place.cgroups:
        Path(folder, "cgroup.procs").write_text(str(os.getpid()))
    if place.network:
        with Path(place.network).open("rb") as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), place.network)
    os.chdir(place.cwd)
