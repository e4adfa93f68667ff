"""Testing whether KVM works. On some machines /dev/kvm can create a VM, but the VM never boots a kernel."""

import json
from collections.abc import Sequence
from pathlib import Path

from infrabench.backends.libvirt import disk_image, qemu
from infrabench.core.errors import HostError
from infrabench.core.files import digest, write_json
from infrabench.lab import cache
from infrabench.lab.lab import Lab, LabRecord
from infrabench.results.events import Note

_LOOP_S, _BOOT_S = 4, 20
# x86 firmware that counts down from 2**27, and then resets the machine. It starts 16 bytes before its end.
#   mov ecx, 0x08000000; again: dec ecx; jnz again; mov al, 0xfe; out 0x64, al; hlt
_COUNTING_FIRMWARE = bytes.fromhex("66b900000008 6649 75fc b0fe e664 f4 00").rjust(1 << 16, b"\0")


def obstacle(note: Note) -> str:
    """Return why VMs cannot use KVM, or "". A test VM finds that out, once per boot of the controller."""
    if not Path("/dev/kvm").exists():
        return "there is no /dev/kvm"

    def probe(lab: Lab, product: Path) -> None:
        note("testing whether KVM boots a guest (once)")
        boots = _runs_natively(lab) and _boots(lab, disk_image.kernel_layer(note) / "root/boot/kernel")
        write_json(product / "kvm.json", {"boots": boots})

    key = digest(Path("/proc/sys/kernel/random/boot_id").read_text(), qemu.version())
    answer = cache.obtain("kvm", key, LabRecord("KVM test"), probe, note, "whether KVM works") / "kvm.json"
    return "" if json.loads(answer.read_text())["boots"] else "KVM does not boot a guest here"


def _runs_natively(lab: Lab) -> bool:
    """A quick test that needs no image. The loop takes a tenth of a second, unless KVM interprets it."""
    if qemu.ARCHITECTURE != "x86_64":
        return True
    firmware = lab.private / "firmware"
    firmware.write_bytes(_COUNTING_FIRMWARE)
    return _run_guest(lab, ["-bios", firmware], _LOOP_S) is not None


def _boots(lab: Lab, kernel: Path) -> bool:
    """The kernel has no disk. If it starts, it panics because it finds no root, and QEMU then exits."""
    options: list[str | Path] = ["-kernel", kernel, "-append", f"console={qemu.CONSOLE} panic=-1 quiet"]
    return "Unable to mount root" in (_run_guest(lab, options, _BOOT_S) or "")


def _run_guest(lab: Lab, options: Sequence[str | Path], seconds: float) -> str | None:
    """Return the guest's console once it has reset itself, or None if it does not."""
    machine = ["-machine", f"{qemu.MACHINE},accel=kvm", "-cpu", "host", "-m", "256", "-no-reboot"]
    devices = ["-nodefaults", "-display", "none", "-serial", "stdio"]
    try:
        return lab.run([qemu.PROGRAM, *machine, *devices, *options], seconds=seconds)
    except HostError:
        return None
