"""NVML's answers about one device, packed as its structures are."""

import struct
from collections.abc import Callable

from gpudriver.device import RESERVED_MB, Device
from gpudriver.wire import Refusal

INVALID_ARGUMENT, NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND = 2, 3, 4, 6
DRIVER_NOT_LOADED, TIMEOUT, GPU_IS_LOST, RESET_REQUIRED, VERSION_MISMATCH, IN_USE = 9, 10, 15, 16, 18, 19

_ARCHITECTURES = {"Ampere": 7, "Hopper": 9}
_IDLE, _HARDWARE_SLOWDOWN, _HARDWARE_THERMAL = 0x1, 0x8, 0x40
_MEMORY_CLOCK = 2
_LINK_SPEED, _LINK_COUNT, _RECOVERY_ACTION = 90, 91, 230
_NO_INSTANCE = 0xFFFFFFFF


def numbers(*values: int) -> bytes:
    return struct.pack(f"={len(values)}I", *values)


def text(value: object) -> bytes:
    return f"{value}\0".encode()


def _pci(device: Device) -> bytes:
    ids = (0, int(device.shown["bus"], 16), 0, device.model["pci_device"], 0)
    return struct.pack("=16s5I32s", device.bus_id[4:].encode(), *ids, device.bus_id.encode())


def _memory(*megabytes: int) -> bytes:
    return struct.pack(f"={len(megabytes)}Q", *(size << 20 for size in megabytes))


def _clock_reasons(device: Device) -> bytes:
    unhindered = 0 if device.utilization else _IDLE
    return struct.pack("=Q", _HARDWARE_SLOWDOWN | _HARDWARE_THERMAL if device.has("hot") else unhindered)


def _processes(device: Device) -> bytes:
    return b"".join(
        struct.pack("=I4xQII", own.pid, own.megabytes << 20, _NO_INSTANCE, _NO_INSTANCE)
        for own in device.contexts
    )


def _link_state(device: Device, link: int) -> bytes:
    if link >= device.model["links"]:
        raise Refusal(INVALID_ARGUMENT)
    return numbers(not device.has("links-down"))


def _field(device: Device, which: int, scope: int) -> bytes:
    known = {
        _LINK_SPEED: device.model["link_mb_s"],
        _LINK_COUNT: device.model["links"],
        _RECOVERY_ACTION: int(device.has("needs-reset") or device.has("remap-pending")),
    }
    status = 0 if which in known else NOT_SUPPORTED
    return struct.pack("=IIqqIIQ", which, scope, 0, 0, 1, status, known.get(which, 0))


def _ecc_errors(device: Device, uncorrected: int, aggregate: int) -> bytes:
    return struct.pack(
        "=Q", device.shown["aggregate_errors" if aggregate else "volatile_errors"] if uncorrected else 0
    )


def _remapped(device: Device) -> bytes:
    return numbers(0, device.shown["remapped_rows"], device.has("remap-pending"), device.has("remap-failed"))


# What the driver knows without the GPU's firmware.
_REMEMBERED: dict[str, Callable[[Device], bytes]] = {
    "Handle": lambda d: struct.pack("P", d.index + 1),
    "Name": lambda d: text(d.model["name"]),
    "UUID": lambda d: text(d.shown["uuid"]),
    "Serial": lambda d: text(d.shown["serial"]),
    "VbiosVersion": lambda d: text(d.model["firmware"]),
    "Index": lambda d: numbers(d.index),
    "MinorNumber": lambda d: numbers(d.index),
    "Architecture": lambda d: numbers(_ARCHITECTURES[d.model["architecture"]]),
    "CudaComputeCapability": lambda d: numbers(*d.model["compute_capability"]),
    "PciInfo_v3": _pci,
    "MemoryInfo": lambda d: _memory(d.model["memory_mb"], d.free_mb, d.used_mb + RESERVED_MB),
    "MemoryInfo_v2": lambda d: (
        numbers(2 << 24 | 40, 0) + _memory(d.model["memory_mb"], RESERVED_MB, d.free_mb, d.used_mb)
    ),
    "PowerManagementLimit": lambda d: numbers(d.model["limit_watts"] * 1000),
    "EnforcedPowerLimit": lambda d: numbers(d.model["limit_watts"] * 1000),
    "PersistenceMode": lambda d: numbers(d.persistent),
    "CurrPcieLinkGeneration": lambda d: numbers(d.model["pcie_generation"]),
    "MaxPcieLinkGeneration": lambda d: numbers(d.model["pcie_generation"]),
    "ComputeProcesses": _processes,
    "RemappedRows": _remapped,
}
_FIXED = {
    **dict.fromkeys(("ComputeMode", "DisplayActive", "DisplayMode", "PerformanceState"), numbers(0)),
    **dict.fromkeys(("CurrPcieLinkWidth", "MaxPcieLinkWidth"), numbers(16)),
    **dict.fromkeys(("EncoderUtilization", "DecoderUtilization"), numbers(0, 200_000)),
    **dict.fromkeys(("GraphicsProcesses", "MPSComputeProcesses"), b""),
    "EccMode": numbers(1, 1),
    "MigMode": numbers(0, 0),
}
_SENSED: dict[str, Callable[[Device], bytes]] = {
    "UtilizationRates": lambda d: numbers(d.utilization, d.utilization // 2),
    "PowerUsage": lambda d: numbers(round(d.watts * 1000)),
    "Temperature": lambda d: numbers(d.celsius),
    "TemperatureV": lambda d: numbers(1 << 24 | 12, 0, d.celsius),
    "CurrentClocksThrottleReasons": _clock_reasons,
    "CurrentClocksEventReasons": _clock_reasons,
}


def answer(device: Device, call: str, first: int, second: int) -> bytes:
    if device.has("lost"):
        raise Refusal(GPU_IS_LOST)
    if device.has("hung") and call in (*_SENSED, "ClockInfo"):
        raise Refusal(RESET_REQUIRED)
    model = device.model
    match call:
        case "ClockInfo":
            return numbers(model["memory_clock_mhz"] if first == _MEMORY_CLOCK else device.clock_mhz)
        case "MaxClockInfo":
            return numbers(model["memory_clock_mhz" if first == _MEMORY_CLOCK else "clock_mhz"])
        case "TemperatureThreshold":
            return numbers(model["slowdown_celsius" if first else "shutdown_celsius"])
        case "NvLinkState":
            return _link_state(device, first)
        case "TotalEccErrors":
            return _ecc_errors(device, first, second)
        case "Field":
            return _field(device, first, second)
    if reading := _REMEMBERED.get(call) or _SENSED.get(call):
        return reading(device)
    if call not in _FIXED:
        raise Refusal(NOT_SUPPORTED)
    return _FIXED[call]
