"""Runs on a node: searches it for the phrases and files given on stdin, and prints where they are."""

import glob
import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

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


def packaged() -> dict[str, str]:
    """Return the checksums of the files from packages. An unchanged one cannot reveal an answer."""
    sums = {}
    for listing in glob.glob("/var/lib/dpkg/info/*.md5sums"):
        with open(listing, errors="replace") as file:
            for line in file:
                checksum, _, path = line.rstrip("\n").partition("  ")
                sums[f"/{path}"] = sums[f"/usr/{path}"] = checksum
    return sums


def texts() -> Iterator[tuple[str, bytes]]:
    stock = packaged()
    for top, folders, names in os.walk("/"):
        folders[:] = [name for name in folders if os.path.join(top, name) not in NOT_SEARCHED]
        for path in (os.path.join(top, name) for name in folders + names):
            if path not in stock:
                yield f"the name {path}", os.fsencode(os.path.basename(path))
            if os.path.isfile(path) and not os.path.islink(path) and "/__pycache__/" not in path:
                with suppress(OSError), open(path, "rb") as file:
                    if os.path.getsize(path) > LARGEST_BINARY and file.peek(4).startswith(BINARY):
                        continue
                    content = file.read(LARGEST)
                    if stock.get(path) != hashlib.md5(content, usedforsecurity=False).hexdigest():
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
