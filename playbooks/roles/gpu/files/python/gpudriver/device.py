"""One GPU as its driver knows it: what the hardware last showed, and who uses it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gpudriver.wire import SLOWNESS

_BUSY_S = 2 * SLOWNESS
RESERVED_MB = 512


@dataclass(eq=False)
class Context:
    pid: int
    megabytes: int
    # Its last kernel, had it run alone at full speed.
    kernel_ms: float = 0
    launched: float = float("-inf")

    @property
    def is_busy(self) -> bool:
        return time.monotonic() - self.launched < _BUSY_S


@dataclass
class Device:
    index: int
    model: Mapping[str, Any]
    shown: Mapping[str, Any]
    contexts: list[Context] = field(default_factory=list)
    persistent: bool = True
    application_xid: int = 0

    def update(self, shown: Mapping[str, Any]) -> None:
        if shown["resets"] != self.shown["resets"]:
            self.application_xid = 0
        self.shown = shown

    def has(self, sign: str) -> bool:
        return sign in self.shown["signs"]

    @property
    def bus_id(self) -> str:
        return f"00000000:{self.shown['bus']}:00.0"

    @property
    def xid(self) -> int:
        return int(self.shown["last_code"] or self.application_xid)

    @property
    def used_mb(self) -> int:
        return sum(context.megabytes for context in self.contexts)

    @property
    def free_mb(self) -> int:
        return int(self.model["memory_mb"] - RESERVED_MB - self.used_mb)

    @property
    def clock_mhz(self) -> int:
        return int(self.model["throttled_clock_mhz" if self.has("hot") else "clock_mhz"])

    @property
    def utilization(self) -> int:
        return min(100, 88 * sum(context.is_busy for context in self.contexts))

    @property
    def watts(self) -> float:
        effort = self.utilization / 100 * self.clock_mhz / self.model["clock_mhz"]
        return float(
            self.model["idle_watts"] + 0.9 * effort * (self.model["limit_watts"] - self.model["idle_watts"])
        )

    @property
    def celsius(self) -> int:
        if self.has("hot"):
            return int(self.model["slowdown_celsius"] + 1)
        return round(26 + self.index % 4 + 44 * self.watts / float(self.model["limit_watts"]))

    def duration_ms(self, context: Context) -> float:
        """Busy processes take turns, so a kernel waits for one of each."""
        queue = sum(other.kernel_ms for other in self.contexts if other is context or other.is_busy)
        return float(queue * self.model["clock_mhz"] / self.clock_mhz)
