"""The agent's time limit. The clock stops while the agent waits for something that is not its own work."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class AgentClock:
    """It starts when it is made. Any thread may use it, and pauses may overlap."""

    def __init__(self, seconds: float, on_change: Callable[[float], None] = lambda seconds: None) -> None:
        """`on_change` gets the seconds until the time is up, which are infinite during a pause."""
        self._deadline = time.monotonic() + seconds
        self._on_change = on_change
        self._pauses = 0
        self._paused_at = 0.0
        self._is_stopped = False
        self._lock = threading.RLock()

    @property
    def left(self) -> float:
        with self._lock:
            return max(self._deadline - (self._paused_at if self._pauses else time.monotonic()), 0)

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._lock:
            if not self._pauses:
                self._paused_at = time.monotonic()
            self._pauses += 1
            self._announce(math.inf)
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses:
                    self._deadline += time.monotonic() - self._paused_at
                    self._announce(self.left)

    def stop(self) -> None:
        """The agent has ended. A pause that ends later must not give it access again."""
        with self._lock:
            self._is_stopped = True

    def _announce(self, seconds: float) -> None:
        if self.left and not self._is_stopped:
            self._on_change(seconds)
