"""Runs on a host: prints its real NVIDIA GPUs and their health as JSON. It only reads."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

# Not /usr/local/bin, where the role puts its own.
_SMI = "usr/bin/nvidia-smi"
_NVIDIA_MAJOR = 195
_TROUBLES = {
    "ecc.errors.uncorrected.volatile.total": "uncorrectable ECC errors",
    "remapped_rows.pending": "a row remap is pending",
    "remapped_rows.failure": "row remapping has failed",
    "clocks_throttle_reasons.hw_thermal_slowdown": "slowed down by heat",
    "clocks_throttle_reasons.hw_power_brake_slowdown": "slowed down by the power brake",
}


def read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text().strip()
    return ""


def buses(root: Path, in_container: bool) -> list[str]:
    """A container sees its host's bus, but has the GPUs only if it was given their device files."""
    control = root / "dev/nvidiactl"
    if in_container and not (control.exists() and os.major(control.stat().st_rdev) == _NVIDIA_MAJOR):
        return []
    devices = sorted(root.glob("sys/bus/pci/devices/*"))
    return [
        own.name for own in devices if read(own / "vendor") == "0x10de" and read(own / "class")[:4] == "0x03"
    ]


def query(root: Path, field: str) -> dict[str, str]:
    """By bus. One field at a time, as an older driver refuses a whole query for a field that it lacks."""
    with suppress(OSError, subprocess.TimeoutExpired):
        argv = [str(root / _SMI), f"--query-gpu=pci.bus_id,{field}", "--format=csv,noheader"]
        lines = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=20).stdout
        rows = (line.split(", ", 1) for line in lines.splitlines() if ", " in line)
        return {bus[-12:].lower(): value.strip() for bus, value in rows}
    return {}


def survey(root: Path) -> dict[str, Any]:
    in_container = bool(read(root / "run/systemd/container")) or (root / "run/.containerenv").exists()
    found, has_driver = buses(root, in_container), (root / _SMI).exists()
    names = query(root, "name") if found else {}
    drivers, *readings = (query(root, field) if names else {} for field in ("driver_version", *_TROUBLES))
    gpus = []
    for bus in found:
        troubles = [
            trouble
            for trouble, reading in zip(_TROUBLES.values(), readings, strict=True)
            if (value := reading.get(bus, "")) in ("Yes", "Active") or (value.isdigit() and int(value))
        ]
        if bus not in names:
            troubles = ["the driver does not see it" if has_driver else "no driver"]
        name = f"{names[bus]}, driver {drivers.get(bus, 'unknown')}" if bus in names else "an NVIDIA GPU"
        gpus.append({"bus": bus, "name": name, "troubles": troubles})
    return {
        "in_container": in_container,
        "has_driver": has_driver or (root / "proc/driver/nvidia").exists(),
        "gpus": gpus,
    }


if __name__ == "__main__":
    sys.stdout.write("\n" + json.dumps(survey(Path("/"))))
