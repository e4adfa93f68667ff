"""Typed messages between infrabench's own processes, on `multiprocessing.connection`.

Messages are pickled, so both ends must be ours. Never connect a channel to a node or to a sandbox.
"""

import math
import os
import pkgutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import IO, Generic, Self, TypeVar

from infrabench.core import interrupt

Sent = TypeVar("Sent")
Received = TypeVar("Received")


class Channel(Generic[Sent, Received]):
    """One end of a connection. Any thread may send; one thread at a time may receive."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sending = threading.Lock()

    def send(self, message: Sent) -> None:
        """Raises `ConnectionError` if the other end has closed."""
        with self._sending:
            self._connection.send(message)

    def receive(self, seconds: float = math.inf) -> Received:
        """Raises `TimeoutError` after `seconds`, and `ConnectionError` if the other end has closed."""
        deadline = time.monotonic() + seconds
        while True:
            interrupt.check()
            if self._connection.poll(interrupt.POLL_S):
                break
            if time.monotonic() >= deadline:
                raise TimeoutError(f"no answer after {seconds:g} s")
        try:
            message: Received = self._connection.recv()
        except EOFError:
            raise ConnectionResetError("the other process has closed the connection") from None
        return message

    def is_readable(self) -> bool:
        """Whether a message has arrived, or the other end has closed."""
        return self._connection.poll()

    def fileno(self) -> int:
        return self._connection.fileno()

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def spawn(
    main: Callable[[Channel[Received, Sent]], None],
    *,
    env: Mapping[str, str],
    output: IO[bytes] | int | None,
    prefix: Sequence[str] = (),
    cwd: Path = Path("/"),
    pass_fds: Sequence[int] = (),
) -> "tuple[subprocess.Popen[bytes], Channel[Sent, Received]]":
    """Run a module-level function in a new interpreter, and give it the other end of the channel.

    `prefix` is a command such as nsenter. The process has its own session, so Ctrl-C does not reach it.
    """
    ours, theirs = Pipe()
    target = f"{main.__module__}:{main.__qualname__}"
    with theirs:
        process = subprocess.Popen(
            [*prefix, sys.executable, "-P", "-m", __name__, target, str(theirs.fileno())],
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[theirs.fileno(), *pass_fds],
            start_new_session=True,
            umask=0o022,
        )
    return process, Channel(ours)


if __name__ == "__main__":
    _descriptor = int(sys.argv[2])
    os.set_inheritable(_descriptor, False)
    pkgutil.resolve_name(sys.argv[1])(Channel(Connection(_descriptor)))
