"""Sends each frame from one interface out of another, some milliseconds later."""

import os
import select
import socket
import sys
import time
from collections import deque
from contextlib import suppress

SOL_PACKET, PACKET_VNET_HDR, PACKET_QDISC_BYPASS, ETH_P_IP = 263, 15, 20, 0x800
MOST_HELD = 2000


def tap(device: str, protocol: int) -> socket.socket:
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    link.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)  # keeps pending checksums and segmentation
    link.setsockopt(SOL_PACKET, PACKET_QDISC_BYPASS, 1)  # or the frame would be redirected again
    link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    link.bind((device, protocol))
    return link


def main() -> None:
    source, sink, delay = tap(sys.argv[1], ETH_P_IP), tap(sys.argv[2], 0), int(sys.argv[3]) / 1000
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
    held: deque[tuple[float, bytes]] = deque()
    while True:
        with suppress(OSError):  # the link is down, and loses the frame
            if select.select([source], [], [], max(0, held[0][0] - time.monotonic()) if held else None)[0]:
                frame = source.recv(1 << 17)
                if len(held) < MOST_HELD:
                    held.append((time.monotonic() + delay, frame))
            while held and held[0][0] <= time.monotonic():
                sink.send(held.popleft()[1])


main()
