"""Builds the recorder's library on the controller, and installs it on a node."""

import base64
import os
import platform
import tempfile
from pathlib import Path

from infrabench.core import paths
from infrabench.core.errors import HostError
from infrabench.core.files import digest
from infrabench.lab import host
from infrabench.lab.journal import Journal
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell

SOURCE = Path(__file__).with_name("execlog.c")
_SCRIPT = Path(__file__).with_name("on_node") / "install.sh"
FLAGS = (
    *("-shared", "-fPIC", "-Os", "-s", "-Wl,-z,noseparate-code", "-U_FORTIFY_SOURCE", "-fno-stack-protector"),
    # A node's C library may be older, so link to no version of it. In an older one, dlsym() is in libdl.
    *("-nostdlib", "-Wl,--no-as-needed", "-l:libdl.so.2", "-Wl,-z,now"),
)


def build() -> bytes:
    cached = paths.home() / "cache/recorder" / digest(SOURCE, FLAGS, platform.machine())[:24]
    if not cached.exists():
        if not host.which("gcc"):
            raise HostError("the controller has no gcc to build the recorder; install gcc and libc6-dev")
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
            product = Path(scratch, "library")
            host.run(["gcc", *FLAGS, "-o", product, "-x", "c", "-"], stdin=SOURCE.read_text())
            with product.open("rb") as file:
                os.fsync(file.fileno())
            product.replace(cached)
    return cached.read_bytes()


def install(library: bytes, shell: Shell, journal: Journal) -> bool:
    """Return whether the node can load the library. Healing a real host's faults also removes it."""
    undo = NodeScript.bash(_SCRIPT, "heal").source
    journal.record("tool", f"recorder on {shell.name}", node=shell.name, undo=undo)
    script = NodeScript.bash(_SCRIPT, "inject", unexported={"LIBRARY": base64.b64encode(library).decode()})
    return script.run(shell, check=False).status == 0
