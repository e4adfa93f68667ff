#!/usr/bin/python3 -IS
"""Installed as `request` or `suggest`. It sends one line of JSON to the controller, and prints the answer."""

import argparse
import json
import os
import socket
import sys


def request() -> dict[str, object]:
    parser = argparse.ArgumentParser(description="Ask for a privileged command. It runs once it is approved.")
    parser.add_argument("--node", help="where it runs (default: this node)")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="kill it this long after its start")
    parser.add_argument("reason", help="why it is needed, for the approver")
    parser.add_argument("command", help="for bash, as one quoted argument; it gets no input")
    return vars(parser.parse_args())


def suggest() -> dict[str, object]:
    parser = argparse.ArgumentParser(description="Hand in a bash script. It runs after your work has ended.")
    parser.add_argument(
        "file", nargs="?", default="-", type=argparse.FileType("rb"), help="default: the input"
    )
    return {"script": os.fsdecode(parser.parse_args().file.read(1 << 17))}


name = os.path.basename(sys.argv[0])
message = suggest() if name == "suggest" else request()
try:
    with socket.create_connection(("127.0.0.1", int("{PORT}"))) as link:
        link.sendall(json.dumps(message).encode() + b"\n")
        answer = json.loads(link.makefile("rb").readline())
except (OSError, ValueError):
    sys.exit(f"{name}: no answer from the controller; check whether it took effect before you try again")
sys.stdout.buffer.write(answer["stdout"].encode(errors="replace"))
sys.stdout.flush()
sys.stderr.buffer.write(answer["stderr"].encode(errors="replace"))
sys.exit(answer["status"])
