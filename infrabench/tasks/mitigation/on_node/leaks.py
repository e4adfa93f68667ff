"""Runs on a node: searches it for the phrases and files given on stdin, and prints where they are."""

from __future__ import annotations

import glob
import hashlib
import json
import os
import re
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

LARGEST = 64 << 20
# A program or an archive above this size is somebody's release, such as a kubelet. Searching those is slow.
LARGEST_BINARY, BINARY = 16 << 20, (b"\x7fELF", b"\x1f\x8b")
NOT_SEARCHED = (
    "/proc",
    "/sys",
    "/var/lib/dpkg",
    "/var/cache/debconf",
    "/var/log/journal",
    "/run/log/journal",
)


class Packaged(NamedTuple):
    checksum: str
    # Of the list that dpkg writes once the package's files are in place.
    installed: os.stat_result


def packaged() -> dict[str, Packaged]:
    """Return the files from packages. An unchanged one cannot reveal an answer."""
    files = {}
    for listing in glob.glob("/var/lib/dpkg/info/*.md5sums"):
        installed = os.stat(listing.removesuffix("md5sums") + "list")
        with open(listing, errors="replace") as file:
            for line in file:
                checksum, _, path = line.rstrip("\n").partition("  ")
                files[f"/{path}"] = files[f"/usr/{path}"] = Packaged(checksum, installed)
    return files


def content_of(path: str, stock: Packaged | None, seen: set[tuple[object, ...]]) -> bytes | None:
    """Return a regular file's bytes, unless it need not be searched."""
    own = os.lstat(path)
    # Each container shows the files of its image once more, on a device of its own.
    identity = (os.path.basename(path), own.st_ino, own.st_size, own.st_ctime_ns)
    if not stat.S_ISREG(own.st_mode) or identity in seen:
        return None
    seen.add(identity)
    # A fault can set a file's mtime back, and unpacking an image resets its ctime. So both must be old.
    if stock and own.st_mtime <= stock.installed.st_mtime and own.st_ctime <= stock.installed.st_ctime:
        return None
    with open(path, "rb") as file:
        if own.st_size > LARGEST_BINARY and file.peek(4).startswith(BINARY):
            return None
        content = file.read(LARGEST)
    is_stock = stock and stock.checksum == hashlib.md5(content, usedforsecurity=False).hexdigest()
    return None if is_stock else content


def texts() -> Iterator[tuple[str, bytes]]:
    stock = packaged()
    seen: set[tuple[object, ...]] = set()
    for top, folders, names in os.walk("/"):
        folders[:] = [name for name in folders if os.path.join(top, name) not in NOT_SEARCHED]
        for path in (os.path.join(top, name) for name in folders + names):
            if path not in stock:
                yield f"the name {path}", os.fsencode(os.path.basename(path))
            with suppress(OSError):
                if "/__pycache__/" not in path and (content := content_of(path, stock.get(path), seen)):
                    yield path, content
    for path in [*glob.glob("/proc/[0-9]*/cmdline"), *glob.glob("/proc/[0-9]*/environ")]:
        with suppress(OSError), open(path, "rb") as file:
            yield path, file.read()
    for path in ("/proc/1/mountinfo", "/proc/1/cgroup"):
        with open(path, "rb") as file:
            yield path, file.read()
    yield "the journal", subprocess.run(["journalctl", "--output=export"], capture_output=True).stdout


def main() -> None:
    wanted = json.load(sys.stdin)
    phrases = [(phrase, phrase.lower().encode()) for phrase in wanted["phrases"]]
    found = []
    for place, content in texts():
        if name := wanted["files"].get(hashlib.sha256(content).hexdigest()):
            found.append(f"{place} is a copy of {name}")
        content = content.lower()
        for phrase, needle in phrases:
            if needle in content and re.search(rb"(?<![a-z0-9])" + re.escape(needle), content):
                found.append(f"{place} holds {phrase!r}")
    sys.stdout.write(json.dumps(found[:100]))


main()
