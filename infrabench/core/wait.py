"""Waits with a deadline on the monotonic clock, and runs work in parallel threads."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from infrabench.core import interrupt, pace
from infrabench.core.errors import DeadlineError, NodeError

T = TypeVar("T")
R = TypeVar("R")


def wait_until(
    condition: Callable[[], T | None],
    seconds: float,
    failure: str,
    *,
    every: float = 0.05,
    tolerate: tuple[type[Exception], ...] = (NodeError,),
) -> T:
    """Return the first true value of `condition`, or raise "FAILURE after N s; last error: ..."."""
    deadline = time.monotonic() + seconds
    every = max(every, min(every * pace.slowness(), 1))  # fast polling would slow a slow machine further
    last_error = ""
    while True:
        interrupt.check()
        try:
            if value := condition():
                return value
        except tolerate as error:
            last_error = f"; last error: {error}"
        if time.monotonic() >= deadline:
            raise DeadlineError(f"{failure} after {seconds:g} s{last_error}")
        hold(every)


def hold(seconds: float) -> None:
    """Sleep for a fixed period, unless interrupted. To wait for an effect, use `wait_until`."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        interrupt.check()
        time.sleep(min(left, interrupt.POLL_S))


def parallel_map(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map in one thread per item. Every item finishes before the first error is raised."""
    items = list(items)
    with ThreadPoolExecutor(max_workers=max(len(items), 1)) as pool:
        futures = [pool.submit(copy_context().run, work, item) for item in items]
    return [future.result() for future in futures]


# The name that users' checks import.
side_by_side = parallel_map
