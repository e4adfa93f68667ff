"""Runs in a task's container, which may have no shell: runs a command, or packs or unpacks files.

The request comes as a line of JSON on stdin. For `unpack`, a tar archive follows.
"""

import fnmatch
import io
import json
import os
import shutil
import stat
import subprocess
import sys
import tarfile
from contextlib import suppress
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


class Padded(io.BufferedReader):
    """A file that shrinks while it is packed still has to fill the size that its header states."""

    def read(self, size: "int | None" = -1) -> bytes:
        return super().read(size).ljust(size or 0, b"\0")


def pack(request: dict[str, Any]) -> None:
    """The members' names start with "." for the source itself. A running service may remove files."""

    def add(path: str, name: str) -> None:
        parts = name.split("/")
        endings = ["/".join(parts[at:]) for at in range(len(parts))] if parts[1:] else []
        if any(fnmatch.filter(endings, pattern) for pattern in request["exclude"]):
            return
        with suppress(FileNotFoundError, NotADirectoryError):
            mode = os.lstat(path).st_mode
            if stat.S_ISREG(mode):
                with Padded(io.FileIO(path)) as file:
                    archive.addfile(archive.gettarinfo(path, name, file), file)
            elif stat.S_ISDIR(mode) or stat.S_ISLNK(mode):
                archive.add(path, name, recursive=False)
                for child in sorted(os.listdir(path)) if stat.S_ISDIR(mode) else ():
                    add(f"{path}/{child}", f"{name}/{child}")

    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|gz") as archive:
        add(os.path.realpath(request["source"]), ".")


def unpack(request: dict[str, Any]) -> None:
    """The controller has checked the members. As in Harbor, any user may write beside them."""
    target = os.path.abspath(request["target"])
    shutil.rmtree(target, ignore_errors=True)
    with suppress(OSError):
        os.unlink(target)
    with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
        for member in archive:
            member.name = os.path.normpath(os.path.join(target, member.name))[1:]
            archive.extract(member, "/", numeric_owner=True)
    if (folder := target if os.path.isdir(target) else os.path.dirname(target)) != "/":
        os.chmod(folder, os.stat(folder).st_mode | 0o777)


asked = json.loads(sys.stdin.buffer.readline())
os.umask(0o022)
{action.__name__: action for action in (start, exit_status, run, pack, unpack)}[asked["action"]](asked)
