"""The specifications of a GPU model, and the error messages of its driver. Both are read from YAML."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

_HERE = Path(__file__).parent
MODELS = sorted(path.stem for path in (_HERE / "models").glob("*.yaml"))


@dataclass(frozen=True)
class Profile:
    vendor: str
    # The PCI bus of each slot.
    buses: tuple[str, ...]
    serial_prefix: str
    # This is passed unchanged to the vendor's driver on the node.
    datasheet: Mapping[str, Any]
    line: str
    causes: Mapping[str, Mapping[int, str]]

    def kernel_lines(self, cause: str, slot: int) -> list[tuple[int, str]]:
        """Return the vendor's error code and the log line of each message."""
        bus, messages = self.buses[slot].lower(), self.causes.get(cause, {})
        return [(code, self.line.format(bus=bus, code=code, text=text)) for code, text in messages.items()]


@functools.cache
def profile(model: str) -> Profile:
    data = yaml.safe_load((_HERE / "models" / f"{model}.yaml").read_text())
    vendor, buses, prefix = (data.pop(key) for key in ("vendor", "buses", "serial_prefix"))
    wording = yaml.safe_load((_HERE / "vendors" / f"{vendor}.yaml").read_text())
    return Profile(vendor, tuple(buses), prefix, data, wording["line"], wording["causes"])
