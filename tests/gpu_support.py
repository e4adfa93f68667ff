"""A node's simulated GPUs without the node: the role's library and driver, run here against a board."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress

from support import ROOT

from infrabench.core.wait import wait_until
from infrabench.devices.gpu.board import Board
from infrabench.devices.gpu.bus import Bus
from infrabench.devices.gpu.profile import profile

FILES = ROOT / "playbooks/roles/gpu/files"
VERSION = "550.90.07"
_JOB = """
import sys, gpurt
gpu = gpurt.Context(int(sys.argv[1]), 4096)
for step in range(1200):
    gpu.launch(lambda: None, 50)
    gpu.exchange()
    gpu.synchronize()
    step or print("running", flush=True)
"""


def build_library(folder, version=VERSION):
    library = folder / f"libnvidia-ml.so.{version}"
    subprocess.run(
        ["cc", "-shared", "-fPIC", f'-DVERSION="{version}"', "-o", library, FILES / "nvml.c"], check=True
    )
    (folder / "libnvidia-ml.so.1").symlink_to(library.name)
    return folder


class Bench(ExitStack):
    def __init__(self, folder, libraries, model="h100"):
        super().__init__()
        self.folder = folder
        self.bus = Bus(Board(profile(model), "node1", 8))
        self.environment = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(FILES / "python"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "LD_LIBRARY_PATH": str(libraries),
            "GPU_LIBRARY": str(libraries / "libnvidia-ml.so.1"),
            "GPU_DRIVER_DIR": str(folder),
            "GPU_DEVICE_DIR": str(folder),
        }

    def boot(self):
        for name in ("ctl", *range(8)):
            (self.folder / f"nvidia{name}").touch()
        module = self.folder / "module"
        module.write_text(VERSION)
        self.start("-m", "gpudriver.driver", module, "--log", self.folder / "kern.log")
        line = self.enter_context(socket.socket(socket.AF_UNIX))
        wait_until(lambda: line.connect_ex(str(self.folder / "bus")) == 0, 60, "the driver did not start")
        threading.Thread(target=self._converse, args=[line], daemon=True).start()
        assert "configured" in self.start("-u", "-m", "gpudriver.fabricmanager", module).stdout.readline()

    def start(self, *words):
        process = self.enter_context(
            subprocess.Popen(
                [sys.executable, *words],
                env=self.environment,
                text=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        )
        self.callback(process.kill)
        return process

    def job(self, slot):
        process = self.start("-c", _JOB, str(slot))
        assert process.stdout.readline() == "running\n"
        self.settle()
        return process

    def python(self, *words, expect=0):
        process = self.start(*words)
        output = process.communicate(timeout=120)[0]
        assert process.returncode == expect, output
        return output

    def smi(self, *words, expect=0):
        return self.python("-m", "gpudriver.smi", *words, expect=expect)

    def inject(self, slot, cause):
        with self.bus.held() as board:
            board.inject(slot, cause)
        self.settle()

    def settle(self):
        """Until the driver has told the board all that it knows, and taken in the answer."""
        wanted = self._reports + 2
        wait_until(lambda: self._reports >= wanted, 60, "the driver is silent")

    _reports = 0

    def _converse(self, line):
        with suppress(OSError, ValueError), line.makefile("rb") as reports:
            for report in reports:
                line.sendall(self.bus.answer(report))
                self._reports += 1
