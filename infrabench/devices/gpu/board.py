"""The state machine of one node's GPUs. It knows no vendor, and does no I/O."""

import hashlib
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from infrabench.devices.gpu.profile import Profile

# The mildest comes first. Each includes the earlier ones: a reboot resets the GPUs and ends their jobs.
REMEDIES = ("restart-job", "reset", "reboot", "power-cycle", "replace")
_KEPT_LINES = 200


@dataclass(frozen=True)
class Cause:
    remedy: str
    # The symptoms that the driver can see.
    signs: tuple[str, ...]
    memory_errors: int = 0
    remapped_rows: int = 0


CAUSES = {
    "off-bus": Cause("reboot", ("lost",)),
    "double-bit-ecc": Cause("reset", ("bad-memory", "remap-pending"), memory_errors=2, remapped_rows=1),
    "remap-failure": Cause("replace", ("bad-memory", "remap-failed"), memory_errors=9, remapped_rows=8),
    "contained-ecc": Cause("restart-job", ("bad-memory",), memory_errors=1),
    "uncontained-ecc": Cause("reset", ("bad-memory", "needs-reset"), memory_errors=1),
    "nvlink-down": Cause("reset", ("links-down",)),
    "gsp-timeout": Cause("reset", ("hung", "needs-reset")),
    "thermal": Cause("replace", ("hot",)),
}


@dataclass(eq=False)
class GpuFault:
    cause: str
    remedy: str
    # The processes that the fault affects. On an idle GPU, it affects the next processes that use it.
    affected: frozenset[int] = frozenset()


@dataclass
class Gpu:
    serial: str
    uuid: str
    faults: list[GpuFault] = field(default_factory=list)
    users: frozenset[int] = frozenset()
    resets: int = 0
    # Volatile errors count from the last reset. Aggregate errors are never reset.
    volatile_errors: int = 0
    aggregate_errors: int = 0
    remapped_rows: int = 0
    last_code: int = 0

    @property
    def signs(self) -> set[str]:
        return {sign for fault in self.faults for sign in CAUSES[fault.cause].signs}


class Board:
    def __init__(self, profile: Profile, node: str, count: int) -> None:
        self.gpus = [_new_gpu(profile, f"{node}/{slot}") for slot in range(count)]
        self._profile = profile
        self._log: list[tuple[int, str]] = []
        self._logged = 0

    def inject(self, slot: int, cause: str, remedy: str | None = None) -> GpuFault:
        gpu = self.gpus[slot]
        fault = GpuFault(cause, remedy or CAUSES[cause].remedy, gpu.users)
        gpu.faults.append(fault)
        gpu.aggregate_errors += CAUSES[cause].memory_errors
        gpu.remapped_rows += CAUSES[cause].remapped_rows
        self._show(slot, fault)
        return fault

    def clear(self, slot: int, fault: GpuFault) -> None:
        """Remove a fault, as a technician would. No action on the node can call this."""
        gpu = self.gpus[slot]
        gpu.faults = [other for other in gpu.faults if other is not fault]
        if not gpu.faults:
            gpu.last_code = gpu.volatile_errors = 0

    def used_by(self, slot: int, users: Collection[int]) -> None:
        gpu = self.gpus[slot]
        gpu.users = frozenset(users)
        for fault in gpu.faults:
            fault.affected = fault.affected or gpu.users
        gpu.faults = [
            fault
            for fault in gpu.faults
            if fault.remedy != "restart-job" or not fault.affected or fault.affected & gpu.users
        ]

    def reset(self, slot: int) -> str:
        """Return "done", or the reason for the failure: "lost" or "in-use"."""
        gpu = self.gpus[slot]
        if gpu.users:
            return "in-use"
        # A GPU that is off the bus cannot be reset, unless a reset is the remedy for that fault.
        if any("lost" in CAUSES[fault.cause].signs and not _clears("reset", fault) for fault in gpu.faults):
            return "lost"
        self._apply(slot, "reset")
        return "done"

    def boot(self, after_power_cut: bool) -> None:
        self._log.clear()
        for slot, gpu in enumerate(self.gpus):
            gpu.users = frozenset()
            self._apply(slot, "power-cycle" if after_power_cut else "reboot")

    def view(self, lines_seen: int) -> Mapping[str, Any]:
        """Return what the node's driver may see: the symptoms, but not their cause or remedy."""
        hidden = ("faults", "users")
        gpus = [
            {key: value for key, value in vars(gpu).items() if key not in hidden}
            | {"bus": bus, "signs": sorted(gpu.signs)}
            for gpu, bus in zip(self.gpus, self._profile.buses, strict=False)
        ]
        log = [line for line in self._log if line[0] > lines_seen]
        return {"model": self._profile.datasheet, "gpus": gpus, "log": log}

    def _apply(self, slot: int, remedy: str) -> None:
        gpu = self.gpus[slot]
        gpu.faults = [fault for fault in gpu.faults if not _clears(remedy, fault)]
        gpu.resets += 1
        gpu.volatile_errors = gpu.last_code = 0
        for fault in gpu.faults:
            self._show(slot, fault)

    def _show(self, slot: int, fault: GpuFault) -> None:
        gpu = self.gpus[slot]
        gpu.volatile_errors += CAUSES[fault.cause].memory_errors
        for code, line in self._profile.kernel_lines(fault.cause, slot):
            gpu.last_code = code
            self._logged += 1
            self._log.append((self._logged, line))
        del self._log[:-_KEPT_LINES]


def _clears(remedy: str, fault: GpuFault) -> bool:
    return REMEDIES.index(remedy) >= REMEDIES.index(fault.remedy)


def _new_gpu(profile: Profile, place: str) -> Gpu:
    hashed = hashlib.sha256(place.encode()).digest()
    serial = f"{profile.serial_prefix}{int.from_bytes(hashed[16:]) % 10**9:09}"
    return Gpu(serial, f"GPU-{uuid.UUID(bytes=hashed[:16])}")
