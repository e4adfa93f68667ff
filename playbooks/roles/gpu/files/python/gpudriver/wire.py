"""How programs talk to the driver. A question is one line; an answer is a status, a length and data."""

import os
import socket
import struct
from pathlib import Path

FOLDER = Path(os.environ.get("GPU_DRIVER_DIR", "/run/gpu"))
# Stretches every period and timeout, for slow machines.
SLOWNESS = float(os.environ.get("GPU_SLOWNESS", 1))
HEAD = struct.Struct("=iI")


class Refusal(Exception):
    """With one of NVML's or CUDA's numbers."""

    def __init__(self, status: int) -> None:
        self.status = status


class Line:
    """What a program asks for on a line, it holds until the line is closed."""

    def __init__(self, version: str) -> None:
        self._version = version
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(str(FOLDER / "control"))

    def ask(self, *words: object, seconds: float | None = None) -> bytes:
        self._socket.settimeout(seconds)
        self._socket.sendall(" ".join(map(str, (self._version, *words))).encode() + b"\n")
        status, length = HEAD.unpack(self._read(HEAD.size))
        if status:
            raise Refusal(status)
        return self._read(length) if length else b""

    def await_end(self) -> None:
        self._socket.recv(1)

    def close(self) -> None:
        self._socket.close()

    def _read(self, size: int) -> bytes:
        if len(data := self._socket.recv(size, socket.MSG_WAITALL)) < size:
            raise ConnectionResetError("the driver was unloaded")
        return data
