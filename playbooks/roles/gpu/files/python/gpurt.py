"""What a job calls in place of CUDA. Kernels run on the CPU, and fail, hang or crawl as the GPU dictates."""

import os
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from gpudriver.wire import SLOWNESS, Line, Refusal

T = TypeVar("T")

_LIBRARY = Path(os.environ.get("GPU_LIBRARY", "/opt/gpu/lib/libnvidia-ml.so.1"))
_DEVICE_FILES = Path(os.environ.get("GPU_DEVICE_DIR", "/dev"))
_WATCHDOG_S = 5 * SLOWNESS
_MESSAGES = {
    2: "out of memory",
    35: "the driver is not loaded",
    46: "CUDA-capable device(s) is/are busy or unavailable",
    100: "no CUDA-capable device is detected",
    214: "uncorrectable ECC error encountered",
    700: "an illegal memory access was encountered",
    702: "the operation timed out, and the watchdog ended it",
    719: "unspecified launch failure",
    802: "system not yet initialized",
    803: "system has unsupported display driver / cuda driver combination",
}


class CudaError(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(f"CUDA error {status}: {_MESSAGES.get(status, 'unknown error')}")
        self.status = status


def visible() -> list[int]:
    """The GPUs that the scheduler gave this process."""
    return [int(word) for word in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if word.isdigit()]


class Context:
    """Holds memory on one GPU until it is closed, or the process ends."""

    def __init__(self, index: int, megabytes: int) -> None:
        if not all((_DEVICE_FILES / name).exists() for name in ("nvidiactl", f"nvidia{index}")):
            raise CudaError(100)
        with _as_cuda():
            self._line = Line(_LIBRARY.resolve().name.partition(".so.")[2])
            self._line.ask("Open", index, megabytes)
        # Of the last kernel, as the GPU's own timer gives it.
        self.elapsed_ms = 0.0
        self._done = 0.0

    def launch(self, kernel: Callable[[], T], milliseconds: float) -> T:
        """It takes `milliseconds` alone on a sound GPU. `synchronize` waits out that time."""
        with _as_cuda():
            (self.elapsed_ms,) = struct.unpack(
                "=d", self._line.ask("Launch", milliseconds, seconds=_WATCHDOG_S)
            )
            self._done = time.monotonic() + self.elapsed_ms * SLOWNESS / 1000
            try:
                return kernel()
            except IndexError:
                self._line.ask("Fault", 0, seconds=_WATCHDOG_S)
                raise

    def synchronize(self) -> None:
        time.sleep(max(0, self._done - time.monotonic()))

    def exchange(self) -> None:
        """With the node's other GPUs, over NVLink."""
        with _as_cuda():
            self._line.ask("Exchange", 0, seconds=_WATCHDOG_S)

    def close(self) -> None:
        self._line.close()


@contextmanager
def _as_cuda() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise CudaError(refusal.status) from None
    except OSError as error:
        raise CudaError(702 if isinstance(error, TimeoutError) else 35) from None
