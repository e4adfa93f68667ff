import os
import signal
import socket
import sys


def main() -> None:
    workers, buffer_kb = map(int, sys.argv[1:])
    held = bytearray(b"x") * (buffer_kb << 10)
    for _ in range(workers):
        if not os.fork():
            while True:
                hash(len(held))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
    signal.pause()


main()
