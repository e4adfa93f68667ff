"""A DNS server that answers "no such name" to every query, and reports the names that were asked for."""

import socket
from collections.abc import Callable
from contextlib import suppress

_HEADER = 12
_ADDRESS_TYPES = (b"\0\x01", b"\0\x1c")
_NO_SUCH_NAME = b"\x81\x83\0\x01" + bytes(6)


def deny(link: socket.socket, report: Callable[[str], None]) -> None:
    """Answer one query."""
    with suppress(OSError, IndexError):
        query, client = link.recvfrom(512)
        at, labels = _HEADER, []
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode(errors="replace"))
            at += 1 + length
        if len(labels) > 1 and query[at + 1 : at + 3] in _ADDRESS_TYPES:
            report(".".join(labels).lower())
        link.sendto(query[:2] + _NO_SUCH_NAME + query[_HEADER : at + 5], client)
