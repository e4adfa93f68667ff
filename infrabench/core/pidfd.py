"""Process file descriptors. Some builds of Python, such as those of conda-forge, lack these calls."""

import ctypes
import os

# The numbers are the same on every architecture.
_SEND_SIGNAL, _OPEN = 424, 434
_LIBC = ctypes.CDLL(None, use_errno=True)


def of(pid: int) -> int:
    return _call(_OPEN, pid, 0)


def send_signal(descriptor: int, number: int) -> None:
    _call(_SEND_SIGNAL, descriptor, number, 0, 0)


def _call(*arguments: int) -> int:
    if (result := int(_LIBC.syscall(*map(ctypes.c_long, arguments)))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
