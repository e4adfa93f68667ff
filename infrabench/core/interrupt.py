"""Ctrl-C as a flag that every wait polls.

An exception raised from a signal handler could land between a deed and its journal entry, or in the
middle of a teardown, and would reach only the main thread. A flag has none of these problems.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from infrabench.core.errors import Interrupted

POLL_S = 0.1

_requested = threading.Event()
_thread = threading.local()


def catch_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: request())
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # honour nohup
        signal.signal(signal.SIGHUP, lambda *_: request())


def request() -> None:
    _requested.set()


def check() -> None:
    if _requested.is_set() and not getattr(_thread, "shielded", False):
        raise Interrupted


@contextmanager
def shielded() -> Iterator[None]:
    """Let this thread finish the block even after an interrupt."""
    before = getattr(_thread, "shielded", False)
    _thread.shielded = True
    try:
        yield
    finally:
        _thread.shielded = before
