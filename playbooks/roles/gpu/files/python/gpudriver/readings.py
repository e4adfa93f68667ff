"""What nvidia-smi and the exporter read, through NVML, under the names of `--query-gpu`."""

import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pynvml as nv

_REASONS = {
    "gpu_idle": 0x1,
    "sw_power_cap": 0x4,
    "hw_slowdown": 0x8,
    "sw_thermal_slowdown": 0x20,
    "hw_thermal_slowdown": 0x40,
    "hw_power_brake_slowdown": 0x80,
}
_RECOVERY_ACTION = 230


def private(name: str, *arguments: object) -> None:
    nv._nvmlCheckReturn(nv._nvmlGetFunctionPointer(f"nvmlPrivate{name}")(*arguments))


class Gpu:
    def __init__(self, index: int) -> None:
        described = ctypes.create_string_buffer(64)
        private("Describe", index, described, len(described))
        self.index = index
        self.bus_id, xid = described.value.decode().split()
        self.xid = int(xid)
        try:
            self.handle = nv.nvmlDeviceGetHandleByIndex(index)
        except nv.NVMLError_GpuIsLost:
            self.handle = None

    def read(self, name: str) -> Any:
        """Raises NVMLError."""
        return FIELDS[name].read(self.handle)

    def text(self, name: str, units: bool = True) -> str:
        try:
            value = self.read(name)
        except nv.NVMLError as error:
            return "[N/A]" if error.value == nv.NVML_ERROR_NOT_SUPPORTED else f"[{error}]"
        shown = f"{value:.2f}" if isinstance(value, float) else str(value)
        return f"{shown} {FIELDS[name].unit}".strip() if units else shown

    def links(self) -> list[bool]:
        count = field(self.handle, nv.NVML_FI_DEV_NVLINK_LINK_COUNT)
        return [bool(nv.nvmlDeviceGetNvLinkState(self.handle, link)) for link in range(count)]

    def processes(self) -> list[tuple[int, str, int]]:
        """Each one's id, program and megabytes."""
        running = nv.nvmlDeviceGetComputeRunningProcesses(self.handle)
        return [(own.pid, _program(own.pid), own.usedGpuMemory >> 20) for own in running]


def every_gpu() -> list[Gpu]:
    return [Gpu(index) for index in range(nv.nvmlDeviceGetCount())]


def field(handle: object, which: int) -> int:
    return int(nv.nvmlDeviceGetFieldValues(handle, [which])[0].value.uiVal)


def _program(pid: int) -> str:
    try:
        name = Path(f"/proc/{pid}/cmdline").read_bytes().partition(b"\0")[0].decode(errors="replace")
    except OSError:
        return "[Not Found]"
    return "".join(letter if letter.isprintable() else "?" for letter in name)


@dataclass(frozen=True)
class Field:
    read: Callable[[Any], object]
    unit: str = ""


def _memory(part: str) -> Field:
    return Field(
        lambda h: getattr(nv.nvmlDeviceGetMemoryInfo(h, version=nv.nvmlMemory_v2), part) >> 20, "MiB"
    )


def _reason(bit: int) -> Field:
    return Field(lambda h: "Active" if nv.nvmlDeviceGetCurrentClocksEventReasons(h) & bit else "Not Active")


def _errors(uncorrected: int, aggregate: int) -> Field:
    return Field(lambda h: nv.nvmlDeviceGetTotalEccErrors(h, uncorrected, aggregate))


def _clock(call: Callable[[Any, int], int], which: int) -> Field:
    return Field(lambda h: call(h, which), "MHz")


FIELDS = {
    "timestamp": Field(lambda _: time.strftime("%Y/%m/%d %H:%M:%S.000")),
    "driver_version": Field(lambda _: nv.nvmlSystemGetDriverVersion()),
    "count": Field(lambda _: nv.nvmlDeviceGetCount()),
    "index": Field(nv.nvmlDeviceGetIndex),
    "name": Field(nv.nvmlDeviceGetName),
    "serial": Field(nv.nvmlDeviceGetSerial),
    "uuid": Field(nv.nvmlDeviceGetUUID),
    "vbios_version": Field(nv.nvmlDeviceGetVbiosVersion),
    "compute_cap": Field(lambda h: "{}.{}".format(*nv.nvmlDeviceGetCudaComputeCapability(h))),
    "pci.bus_id": Field(lambda h: nv.nvmlDeviceGetPciInfo(h).busId),
    "pcie.link.gen.current": Field(nv.nvmlDeviceGetCurrPcieLinkGeneration),
    "pcie.link.gen.max": Field(nv.nvmlDeviceGetMaxPcieLinkGeneration),
    "pcie.link.width.current": Field(nv.nvmlDeviceGetCurrPcieLinkWidth),
    "pcie.link.width.max": Field(nv.nvmlDeviceGetMaxPcieLinkWidth),
    "persistence_mode": Field(lambda h: "Enabled" if nv.nvmlDeviceGetPersistenceMode(h) else "Disabled"),
    "pstate": Field(lambda h: f"P{nv.nvmlDeviceGetPerformanceState(h)}"),
    "fan.speed": Field(nv.nvmlDeviceGetFanSpeed, "%"),
    "gpu_recovery_action": Field(lambda h: "Reset" if field(h, _RECOVERY_ACTION) else "None"),
    **{f"memory.{part}": _memory(part) for part in ("total", "reserved", "used", "free")},
    "utilization.gpu": Field(lambda h: nv.nvmlDeviceGetUtilizationRates(h).gpu, "%"),
    "utilization.memory": Field(lambda h: nv.nvmlDeviceGetUtilizationRates(h).memory, "%"),
    "temperature.gpu": Field(lambda h: nv.nvmlDeviceGetTemperatureV(h, nv.NVML_TEMPERATURE_GPU)),
    "temperature.gpu.shutdown": Field(lambda h: nv.nvmlDeviceGetTemperatureThreshold(h, 0)),
    "temperature.gpu.slowdown": Field(lambda h: nv.nvmlDeviceGetTemperatureThreshold(h, 1)),
    "power.draw": Field(lambda h: nv.nvmlDeviceGetPowerUsage(h) / 1000, "W"),
    "power.limit": Field(lambda h: nv.nvmlDeviceGetEnforcedPowerLimit(h) / 1000, "W"),
    "clocks.current.graphics": _clock(nv.nvmlDeviceGetClockInfo, nv.NVML_CLOCK_GRAPHICS),
    "clocks.current.sm": _clock(nv.nvmlDeviceGetClockInfo, nv.NVML_CLOCK_SM),
    "clocks.current.memory": _clock(nv.nvmlDeviceGetClockInfo, nv.NVML_CLOCK_MEM),
    "clocks.max.graphics": _clock(nv.nvmlDeviceGetMaxClockInfo, nv.NVML_CLOCK_GRAPHICS),
    "clocks.max.sm": _clock(nv.nvmlDeviceGetMaxClockInfo, nv.NVML_CLOCK_SM),
    "clocks.max.memory": _clock(nv.nvmlDeviceGetMaxClockInfo, nv.NVML_CLOCK_MEM),
    "clocks_event_reasons.active": Field(lambda h: f"0x{nv.nvmlDeviceGetCurrentClocksEventReasons(h):016X}"),
    **{f"clocks_event_reasons.{name}": _reason(bit) for name, bit in _REASONS.items()},
    "ecc.mode.current": Field(lambda h: "Enabled" if nv.nvmlDeviceGetCurrentEccMode(h) else "Disabled"),
    **{
        f"ecc.errors.{kind}.{period}.total": _errors(uncorrected, aggregate)
        for uncorrected, kind in enumerate(("corrected", "uncorrected"))
        for aggregate, period in enumerate(("volatile", "aggregate"))
    },
    "remapped_rows.correctable": Field(lambda h: nv.nvmlDeviceGetRemappedRows(h)[0]),
    "remapped_rows.uncorrectable": Field(lambda h: nv.nvmlDeviceGetRemappedRows(h)[1]),
    "remapped_rows.pending": Field(lambda h: "Yes" if nv.nvmlDeviceGetRemappedRows(h)[2] else "No"),
    "remapped_rows.failure": Field(lambda h: "Yes" if nv.nvmlDeviceGetRemappedRows(h)[3] else "No"),
}
ALIASES = {
    **{f"gpu_{name}": name for name in ("name", "serial", "uuid")},
    **{name.replace("event", "throttle"): name for name in FIELDS if name.startswith("clocks_event")},
    "gpu_bus_id": "pci.bus_id",
    "clocks.gr": "clocks.current.graphics",
    "clocks.sm": "clocks.current.sm",
    "clocks.mem": "clocks.current.memory",
    "clocks.max.mem": "clocks.max.memory",
    "enforced.power.limit": "power.limit",
}
