"""Whether KVM works. /dev/kvm can exist, open and create a VM, yet never boot a kernel."""

import json
from pathlib import Path

from infrabench.backends.libvirt import disk_image, qemu
from infrabench.core.errors import HostError
from infrabench.core.files import digest, write_json
from infrabench.lab import cache
from infrabench.lab.lab import Lab, LabRecord
from infrabench.results.events import Note

_BOOT_S = 20


def obstacle(note: Note) -> str:
    """Why VMs cannot use KVM, or nothing. Found by booting one, once for each boot of the host."""
    if not Path("/dev/kvm").exists():
        return "there is no /dev/kvm"

    def probe(lab: Lab, product: Path) -> None:
        kernel = disk_image.kernel_layer(note) / "root/boot/kernel"
        note(f"testing whether KVM boots a guest (once, up to {_BOOT_S} s)")
        write_json(product / "kvm.json", {"boots": _boots(lab, kernel)})

    key = digest(Path("/proc/sys/kernel/random/boot_id").read_text(), qemu.version())
    answer = cache.obtain("kvm", key, LabRecord("KVM test"), probe, note, "whether KVM works") / "kvm.json"
    return "" if json.loads(answer.read_text())["boots"] else "KVM does not boot a guest here"


def _boots(lab: Lab, kernel: Path) -> bool:
    """With no disk, a kernel that has started panics for want of a root, and that ends QEMU."""
    argv: list[str | Path] = [
        qemu.PROGRAM,
        "-machine",
        f"{qemu.MACHINE},accel=kvm",
        "-cpu",
        "host",
        "-m",
        "256",
    ]
    argv += ["-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"]
    argv += ["-kernel", kernel, "-append", f"console={qemu.CONSOLE} panic=-1 quiet"]
    try:
        return "Unable to mount root" in lab.run(argv, seconds=_BOOT_S)
    except HostError:
        return False
