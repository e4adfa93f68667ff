"""Prints the sysctls that a container is asked to set and may not, each with the file that asks.

The input lists further keys to test. Nothing is written.
"""

import glob
import json
import os
import sys
from pathlib import Path


def has_own_kernel() -> bool:
    uid_map = Path("/proc/self/uid_map")
    return not uid_map.exists() or "4294967295" in uid_map.read_text()


def packaged() -> set[str]:
    """A package's defaults, such as Debian's, are not the stack's choice."""
    lists = Path("/var/lib/dpkg/info").glob("*.conffiles")
    return {path for file in lists for path in file.read_text().split()} - {"/etc/sysctl.conf"}


def configured() -> dict[str, str]:
    folders = ("/etc/sysctl.d", "/run/sysctl.d", "/usr/local/lib/sysctl.d")
    files = {"/etc/sysctl.conf", *(file for folder in folders for file in glob.glob(f"{folder}/*.conf"))}
    found = {}
    for file in sorted(map(os.path.realpath, files - packaged())):
        for line in Path(file).read_text(errors="replace").splitlines() if os.path.isfile(file) else ():
            key, equals, _ = line.strip().partition("=")
            if equals and key[:1] not in "#;-":  # a minus sign says that the key may fail
                found[key.strip()] = file
    return found


def is_refused(key: str) -> bool:
    """A key's first separator decides whether dots or slashes divide it."""
    has_slashes = "/" in key.partition(".")[0]
    path = key if has_slashes else key.translate(str.maketrans("./", "/."))
    if matches := glob.glob(f"/proc/sys/{path}"):
        return not all(os.access(match, os.W_OK) for match in matches)
    parts = path.split("/")
    is_of_a_later_link = parts[2:3] in (["conf"], ["neigh"]) and parts[3:4] not in (["all"], ["default"])
    return not is_of_a_later_link


def main() -> None:
    keys = {} if has_own_kernel() else dict.fromkeys(json.load(sys.stdin), "") | configured()
    json.dump({key: file for key, file in keys.items() if is_refused(key)}, sys.stdout)


if __name__ == "__main__":
    main()
