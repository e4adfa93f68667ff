"""Runs in a task's container, which may have no shell: runs a command, or packs or unpacks files.

The request comes as a line of JSON on stdin. For `unpack`, a tar archive follows.
"""

import fnmatch
import json
import os
import shutil
import subprocess
import sys
import tarfile
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # on a node, that source comes before this one
    from infrabench.tasks.package.on_node.accounts import account

TOOLS = "/dev/.tools"


def start(_: dict[str, Any]) -> None:
    open(f"{TOOLS}/etc/may-start", "w").close()


def exit_status(_: dict[str, Any]) -> None:
    if os.path.exists(f"{TOOLS}/run/exit-status"):
        with open(f"{TOOLS}/run/exit-status") as file:
            sys.stdout.write(file.read())


def run(request: dict[str, Any]) -> None:
    ids, personal = account(request["user"])
    try:
        done = subprocess.run(
            request["argv"],
            env=os.environ | personal,
            stdin=subprocess.DEVNULL,
            timeout=request["seconds"],
            **ids,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        sys.exit(str(error))
    sys.exit(min(abs(done.returncode), 125))


def pack(request: dict[str, Any]) -> None:
    """The members' names start with "." for the source itself."""

    def included(member: tarfile.TarInfo) -> "tarfile.TarInfo | None":
        parts = member.name.split("/")
        endings = ["/".join(parts[at:]) for at in range(len(parts))] if parts[1:] else []
        return None if any(fnmatch.filter(endings, pattern) for pattern in request["exclude"]) else member

    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|gz") as archive:
        if os.path.exists(request["source"]):
            archive.add(os.path.realpath(request["source"]), ".", filter=included)


def unpack(request: dict[str, Any]) -> None:
    """The controller has checked the members."""
    target = os.path.abspath(request["target"])
    with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
        for member in archive:
            if member.name == "." and member.isdir():
                shutil.rmtree(target, ignore_errors=True)
            member.name = os.path.normpath(os.path.join(target, member.name))[1:]
            archive.extract(member, "/", numeric_owner=True)


asked = json.loads(sys.stdin.buffer.readline())
os.umask(0o022)
{action.__name__: action for action in (start, exit_status, run, pack, unpack)}[asked["action"]](asked)
