#!/usr/bin/python3 -IS
"""Passes its name and its arguments on, and prints the answer."""

import os
import socket
import sys

name = os.path.basename(sys.argv[0])
body = b"".join(os.fsencode(word) + b"\0" for word in sys.argv[1:])
try:
    with socket.create_connection(("127.0.0.1", int("{PORT}")), 300) as link:
        link.sendall(f"POST /{name} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body[:65536])
        head, _, text = link.makefile("rb").read().partition(b"\r\n\r\n")[2].partition(b"\n")
    status = int(head)
except (OSError, ValueError):
    sys.exit(f"{name}: no answer; try again in a few seconds")
os.write(2 if status else 1, text)
sys.exit(status)
