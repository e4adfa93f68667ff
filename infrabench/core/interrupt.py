"""Ctrl-C and cancellation, as flags that every wait polls.

An exception raised from a signal handler could land between an action and its journal entry, or in the
middle of a teardown, and would reach only the main thread. A flag has none of these problems.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from infrabench.core.errors import Interrupted

POLL_S = 0.1

_requested = threading.Event()
_cancellations: ContextVar[tuple[threading.Event, ...]] = ContextVar("cancellations", default=())
_shielded = ContextVar("shielded", default=False)


def catch_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: request())
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # honour nohup
        signal.signal(signal.SIGHUP, lambda *_: request())


def request() -> None:
    """Interrupt the whole process."""
    _requested.set()


def check() -> None:
    if not _shielded.get() and any(flag.is_set() for flag in (_requested, *_cancellations.get())):
        raise Interrupted


@contextmanager
def cancelled_by(flag: threading.Event) -> Iterator[None]:
    """When `flag` is set, interrupt only this block and the threads of its `parallel_map` calls."""
    before = _cancellations.set((*_cancellations.get(), flag))
    try:
        yield
    finally:
        _cancellations.reset(before)


@contextmanager
def shielded() -> Iterator[None]:
    """Let this thread, and those of its `parallel_map`, finish the block even after an interrupt."""
    before = _shielded.set(True)
    try:
        yield
    finally:
        _shielded.reset(before)


@contextmanager
def at_once() -> Iterator[None]:
    """Let Ctrl-C end a wait on the terminal. Use it only in the main thread, with nothing to undo."""

    def stop(*_: object) -> None:
        raise Interrupted

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
