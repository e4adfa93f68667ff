"""Testing whether KVM works. On some machines /dev/kvm can create a VM, but the VM never boots a kernel."""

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
    """Return why VMs cannot use KVM, or "". A test VM finds that out, once per boot of the controller."""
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
    """The kernel has no disk. If it starts, it panics because it finds no root, and QEMU then exits."""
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
