"""A node's power. Each call returns once its effect is observed."""

from typing import Literal, Protocol

PowerState = Literal["on", "off"]


class Power(Protocol):
    def state(self) -> PowerState: ...

    def on(self) -> None: ...

    def off(self) -> None:
        """Cut the power, without a shutdown."""


def cycle(power: Power) -> None:
    power.off()
    power.on()
