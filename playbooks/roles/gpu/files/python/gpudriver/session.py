"""One program's line to the driver."""

import asyncio
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gpudriver import nvml
from gpudriver.device import Context, Device
from gpudriver.hardware import Hardware
from gpudriver.wire import Refusal

# CUDA's.
OUT_OF_MEMORY, UNAVAILABLE, NO_DEVICE, ECC_UNCORRECTABLE = 2, 46, 100, 214
ILLEGAL_ADDRESS, LAUNCH_FAILURE, SYSTEM_NOT_READY, DRIVER_MISMATCH = 700, 719, 802, 803

_CUDA_VERSION = 12040
_COLD_START_S = 1.5


class Hang(Exception):
    """The question gets no answer."""


@dataclass
class Driver:
    version: str
    hardware: Hardware
    log: Callable[[str], None]
    fabric_managers: set["Session"] = field(default_factory=set)
    mismatch_logged: float = float("-inf")


class Session:
    def __init__(self, driver: Driver, pid: int, uid: int) -> None:
        self._driver = driver
        self._pid = pid
        self._uid = uid
        self._held: tuple[Device, Context] | None = None

    async def answer(self, version: str, call: str, *words: str) -> bytes:
        driver = self._driver
        if version != driver.version and call != "DriverVersion":
            self._log_mismatch(version)
            raise Refusal(DRIVER_MISMATCH if call == "Open" else nvml.VERSION_MISMATCH)
        match call:
            case "Init":
                return b""
            case "DriverVersion" | "SystemGetDriverVersion":
                return nvml.text(driver.version)
            case "SystemGetNVMLVersion":
                return nvml.text(f"12.{version}")
            case "SystemGetCudaDriverVersion" | "SystemGetCudaDriverVersion_v2":
                return nvml.numbers(_CUDA_VERSION)
            case "DeviceGetCount_v2":
                return nvml.numbers(len(driver.hardware.devices))
            case "Find":
                return nvml.answer(self._find(words[0]), "Handle", 0, 0)
            case "ManageFabric":
                self._require_root()
                driver.fabric_managers.add(self)
                return b""
            case "Open":
                return await self._open(self._device(words[0], NO_DEVICE), int(words[1]))
            case "Launch" | "Exchange" | "Fault" if self._held:
                return self._compute(*self._held, call, float(words[0]))
        return await self._manage(self._device(words[0], nvml.INVALID_ARGUMENT), call, *map(int, words[1:]))

    def end(self) -> None:
        self._driver.fabric_managers.discard(self)
        if self._held:
            self._held[0].contexts.remove(self._held[1])
            self._held = None

    async def _manage(self, device: Device, call: str, *arguments: int) -> bytes:
        match call:
            case "Describe":
                return nvml.text(f"{device.bus_id} {device.xid}")
            case "SetPersistenceMode":
                self._require_root()
                device.persistent = bool(arguments[0])
                return b""
            case "Reset":
                self._require_root()
                try:
                    outcome = await self._driver.hardware.reset(device.index)
                except TimeoutError:
                    raise Refusal(nvml.TIMEOUT) from None
                if outcome != "done":
                    raise Refusal(nvml.IN_USE if outcome == "in-use" else nvml.GPU_IS_LOST)
                return b""
        return nvml.answer(device, call, arguments[0], arguments[1])

    async def _open(self, device: Device, megabytes: int) -> bytes:
        if not device.persistent and not device.contexts:
            await asyncio.sleep(_COLD_START_S)
        if not self._driver.fabric_managers:
            raise Refusal(SYSTEM_NOT_READY)
        if device.has("lost") or device.has("needs-reset"):
            raise Refusal(UNAVAILABLE)
        if not 0 <= megabytes <= device.free_mb:
            raise Refusal(OUT_OF_MEMORY)
        self.end()
        self._held = device, Context(self._pid, megabytes)
        device.contexts.append(self._held[1])
        return b""

    def _compute(self, device: Device, context: Context, call: str, milliseconds: float) -> bytes:
        if device.has("lost"):
            raise Refusal(LAUNCH_FAILURE)
        if device.has("hung") or (call == "Exchange" and device.has("links-down")):
            raise Hang
        if device.has("bad-memory"):
            raise Refusal(ECC_UNCORRECTABLE)
        if call == "Fault":
            device.application_xid = 31
            self._driver.log(
                f"NVRM: Xid (PCI:0000:{device.shown['bus'].lower()}:00): 31, pid={self._pid}, "
                f"name={self._name()}, Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS faulted. "
                "Fault is of type FAULT_PDE ACCESS_TYPE_VIRT_READ"
            )
            raise Refusal(ILLEGAL_ADDRESS)
        if call == "Launch":
            context.kernel_ms, context.launched = milliseconds, time.monotonic()
        return struct.pack("=d", device.duration_ms(context))

    def _device(self, index: str, otherwise: int) -> Device:
        if int(index) not in range(len(self._driver.hardware.devices)):
            raise Refusal(otherwise)
        return self._driver.hardware.devices[int(index)]

    def _find(self, name: str) -> Device:
        for device in self._driver.hardware.devices:
            names = (device.shown["uuid"], device.shown["serial"], device.bus_id, device.bus_id[4:])
            if name.lower() in map(str.lower, names):
                return device
        raise Refusal(nvml.NOT_FOUND)

    def _require_root(self) -> None:
        if self._uid:
            raise Refusal(nvml.NO_PERMISSION)

    def _name(self) -> str:
        with suppress(OSError):
            return " ".join(Path(f"/proc/{self._pid}/comm").read_text(errors="replace").split())
        return "<unknown>"

    def _log_mismatch(self, version: str) -> None:
        if time.monotonic() - self._driver.mismatch_logged > 5:
            self._driver.mismatch_logged = time.monotonic()
            self._driver.log(
                f"NVRM: API mismatch: the client has the version {version[:20]}, "
                f"but this kernel module has the version {self._driver.version}."
            )
