"""Runs on the entry node: answers IPMI on loopback addresses, and passes each datagram over its own stdio.

A line is "BMC_ADDRESS CLIENT_ADDRESS CLIENT_PORT HEX", both ways. The first input line lists the BMCs.
"""

import os
import select
import socket
import sys
import threading


def deliver(sockets: dict[str, socket.socket]) -> None:
    for line in sys.stdin.buffer:
        bmc, client, port, data = line.decode().split()
        sockets[bmc].sendto(bytes.fromhex(data), (client, int(port)))
    os._exit(0)


def main() -> None:
    sockets = {}
    for address in sys.stdin.buffer.readline().decode().split():
        sockets[address] = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        sockets[address].setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sockets[address].bind((address, 623))
    threading.Thread(target=deliver, args=(sockets,), daemon=True).start()
    os.write(1, b"ready\n")
    while True:
        for ready in select.select(list(sockets.values()), [], [])[0]:
            data, (client, port) = ready.recvfrom(1024)
            os.write(1, f"{ready.getsockname()[0]} {client} {port} {data.hex()}\n".encode())


main()
