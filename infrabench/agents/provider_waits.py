"""Stops the agent's clock while the agent waits to send a request again that its model's provider refused."""

import threading

from infrabench.agents.clock import AgentClock

# For one trial. The agent's commands on the nodes run on while its clock stands still.
MOST_WAIT_S = 900


class ProviderWaits:
    def __init__(self, clock: AgentClock) -> None:
        self._clock = clock
        self._left: float = MOST_WAIT_S
        self._closed = threading.Event()

    def begin(self, seconds: float) -> None:
        """It returns at once. Waits beyond `MOST_WAIT_S` count as the agent's time."""
        seconds = min(seconds, self._left)
        if seconds > 0:
            self._left -= seconds
            threading.Thread(target=self._pause, args=(seconds,), daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _pause(self, seconds: float) -> None:
        with self._clock.paused():
            self._closed.wait(seconds)
