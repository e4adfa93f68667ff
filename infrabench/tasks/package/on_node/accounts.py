"""Runs on a node, before another program: looks up the user that a package's command runs as."""

import sys
from contextlib import suppress
from typing import Any


def table(path: str) -> list[list[str]]:
    with suppress(OSError), open(path, errors="replace") as file:
        return [[*line.strip().split(":"), *[""] * 6] for line in file]
    return []


def account(user: str) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the `subprocess` arguments to run as this user, and the user's environment variables."""
    user = user.partition(":")[0]
    if user in ("", "0", "root"):
        return {}, {}
    row = next((row for row in table("/etc/passwd") if user in (row[0], row[2])), None)
    if not row and not user.isdigit():
        sys.exit(f"there is no user {user}")
    name, _, uid, gid, _, home = row[:6] if row else (user, "", user, "0", "", "/")
    groups = [int(row[2]) for row in table("/etc/group") if name in row[3].split(",")]
    ids = {"user": int(uid), "group": int(gid), "extra_groups": groups}
    return ids, {"HOME": home, "USER": name, "LOGNAME": name}
