import os
import signal
import socket
import sys


def main() -> None:
    """Arguments: how many processes spin, and how many kilobytes are held."""
    held = bytearray(b"x") * (int(sys.argv[2]) << 10)
    for _ in range(int(sys.argv[1])):
        if not os.fork():
            while True:
                hash(len(held))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
    signal.pause()


main()
