"""Runs on a node: the helpers that file_scan.py and node_state.py share."""

import hashlib
import re
import shutil
import subprocess

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def read(path: str) -> str:
    with open(path, errors="replace") as file:
        return file.read()


def output(*argv: str) -> list[str]:
    program = shutil.which(argv[0], path=PATH)
    if not program:
        return []
    done = subprocess.run([program, *argv[1:]], capture_output=True, text=True, errors="replace", timeout=60)
    return done.stdout.splitlines()


def content_hash(path: str) -> str:
    total = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            total.update(block)
    return total.hexdigest()[:32]


def mount_table() -> list[list[str]]:
    """Each mount's root, point, options, type, and the file system's options."""
    table = []
    for line in read("/proc/self/mountinfo").splitlines():
        mount, _, system = line.partition(" - ")
        fields = [*mount.split(" ")[3:6], *system.split(" ")[::2]]
        table.append([re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field) for field in fields])
    return table
