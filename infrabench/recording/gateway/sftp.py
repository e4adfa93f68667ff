"""Describes the file operations in a client's SFTP stream (protocol version 3) as shell commands."""

import shlex
import struct

_OPEN, _SETSTAT, _REMOVE, _MKDIR, _RMDIR, _RENAME, _SYMLINK, _EXTENDED = 3, 9, 13, 14, 15, 18, 20, 200
_ONE_PATH = {_SETSTAT: "touch", _REMOVE: "rm", _MKDIR: "mkdir", _RMDIR: "rmdir"}
_TWO_PATHS = {_RENAME: "mv", _SYMLINK: "ln -s"}
_EXTENSIONS = {"posix-rename@openssh.com": "mv", "hardlink@openssh.com": "ln"}
_FOR_WRITING = 0x2
_LONGEST_PACKET = 256 << 10  # sshd disconnects on a longer packet
_MOST_BYTES = 256 << 10


class Operations:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._pending = bytearray()
        self._bytes_left = _MOST_BYTES

    def feed(self, data: bytes) -> None:
        self._pending += data
        while len(self._pending) >= 4:
            end = 4 + min(int.from_bytes(self._pending[:4]), _LONGEST_PACKET)
            if len(self._pending) < end:
                return
            packet, self._pending = bytes(self._pending[4:end]), self._pending[end:]
            try:
                line = _describe(packet)
            except (struct.error, IndexError):
                continue
            if line and self._bytes_left > 0:
                self._bytes_left -= len(line)
                self.lines.append(line if self._bytes_left > 0 else "# and more, which is not kept")


def _describe(packet: bytes) -> str:
    kind, at = packet[0], 5

    def text() -> str:
        nonlocal at
        (length,) = struct.unpack_from(">I", packet, at)
        at += 4 + length
        return packet[at - length : at].decode(errors="replace")

    if kind == _OPEN:
        path = shlex.quote(text())
        return f"cat >{path}" if struct.unpack_from(">I", packet, at)[0] & _FOR_WRITING else f"cat {path}"
    if kind in _ONE_PATH:
        return f"{_ONE_PATH[kind]} {shlex.quote(text())}"
    program = _EXTENSIONS.get(text()) if kind == _EXTENDED else _TWO_PATHS.get(kind)
    return f"{program} {shlex.join([text(), text()])}" if program else ""
