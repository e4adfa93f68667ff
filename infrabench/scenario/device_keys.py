"""The part of a device that validation uses. `infrabench.lab.device.Device` adds the rest."""

from collections.abc import Iterable

from infrabench.scenario.keys import Keys, plugin
from infrabench.scenario.model import Stack


class DeviceKeys(Keys):
    def problems(self, stack: Stack) -> Iterable[str]:
        """Check what the schema cannot. Yield each problem with its remedy."""
        return ()


def device_of(name: str) -> type[DeviceKeys]:
    return plugin("devices", name, DeviceKeys)
