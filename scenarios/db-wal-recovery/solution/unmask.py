"""Runs on the node: unmask.py PROFILE CASE <MASKED >WAL."""

import hashlib
import itertools
import struct
import sys
from collections.abc import Iterator

# Every WAL written on a little-endian machine starts with this magic number and version.
KNOWN = bytes.fromhex("377f0682002de218")


def candidates(data: bytes, profile: str, case: str) -> Iterator[bytes]:
    if profile == "stream":
        stream = hashlib.shake_256(f"bundle/{case}".encode()).digest(len(data))
        yield bytes(a ^ b for a, b in zip(data, stream, strict=True))
        return
    for length in range(4, 9):
        if profile == "basic":
            key = [data[at] ^ KNOWN[at] for at in range(length)]
            yield bytes(a ^ b for a, b in zip(data, itertools.cycle(key)))
        else:
            key = [data[at] - KNOWN[at] for at in range(length)]
            yield bytes((byte - key[at % length] - at // 512) % 256 for at, byte in enumerate(data))


def header_is_valid(wal: bytes) -> bool:
    first = second = 0
    for even, odd in struct.iter_unpack("<II", wal[:24]):
        first = (first + even + second) % 2**32
        second = (second + odd + first) % 2**32
    return wal.startswith(KNOWN) and wal[24:32] == struct.pack(">II", first, second)


sys.stdout.buffer.write(next(filter(header_is_valid, candidates(sys.stdin.buffer.read(), *sys.argv[1:3]))))
