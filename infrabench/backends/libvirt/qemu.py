"""QEMU's settings for this architecture, and the user who runs it."""

import platform

from infrabench.lab import host
from infrabench.lab.debian import ID_BASE

ARCHITECTURE = platform.machine()
_ARM = ARCHITECTURE == "aarch64"
PROGRAM = f"qemu-system-{ARCHITECTURE}"
PACKAGE = "qemu-system-arm" if _ARM else "qemu-system-x86"
MACHINE = "virt" if _ARM else "pc"
# Not qemu64: Ceph, among others, needs SSE4.
EMULATED_CPU = "cortex-a57" if _ARM else "Nehalem"
CONSOLE = "ttyAMA0" if _ARM else "ttyS0"
# No account has this id, and no container maps it.
USER = ID_BASE - 1


def version() -> str:
    return host.run([PROGRAM, "--version"]).partition("\n")[0]
