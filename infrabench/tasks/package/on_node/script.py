"""Runs on a node: unpacks a folder of a task package, runs one of its scripts, and prints the result.

Options come as a line of JSON on stdin, and then the folder as a tar archive.
"""

import base64
import ctypes
import io
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # on a node, that source comes before this one
    from infrabench.tasks.package.on_node.accounts import account

LOGS, VERDICTS = "/logs", "/logs/verifier"
REWARDS = ("reward.json", "reward.txt")
LARGEST_REWARD = 1 << 20
MOST_OUTPUT = 1 << 20
MOST_LOG_FILES, MOST_LOG_BYTES = 200, 8 << 20
MOST_NAMES = 200  # a variable may have 128 kB
NEW_MOUNTS, BIND, PRIVATE, DETACH = 0x20000, 0x1000, 0x40000, 2
LIBC = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> None:
    if getattr(LIBC, function)(*(os.fsencode(a) if isinstance(a, str) else a for a in arguments)):
        raise OSError(ctypes.get_errno(), f"{function}{arguments}: {os.strerror(ctypes.get_errno())}")


def make_folder(path: str, empty: bool) -> None:
    if os.path.islink(path) or (os.path.lexists(path) and not os.path.isdir(path)):
        os.unlink(path)
    if empty:
        shutil.rmtree(path, ignore_errors=True)
    os.makedirs(path, exist_ok=True)


def unpack(archive: bytes, folder: str) -> None:
    with tarfile.open(fileobj=io.BytesIO(archive)) as members:
        for member in members:
            path, content = os.path.join(folder, member.name), members.extractfile(member)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(content.read() if content else b"")
            os.chmod(path, member.mode)


def routeless_packets() -> int:
    with open("/proc/net/snmp") as file:
        names, counts = file.readline().split(), file.readline().split()
    return int(counts[names.index("OutNoRoutes")])


def with_local_names(variables: dict[str, str]) -> dict[str, str]:
    """A name that the task has put in /etc/hosts is reached without the proxy."""
    if "no_proxy" not in variables or not os.path.isfile("/etc/hosts"):
        return variables
    with open("/etc/hosts", errors="replace") as file:
        names = [name for line in file for name in line.partition("#")[0].split()[1:]][:MOST_NAMES]
    return variables | dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join([variables["no_proxy"], *names]))


def run(options: dict[str, Any]) -> dict[str, object]:
    with open("/proc/self/environ", "rb") as file:  # os.environ has a locale that Python added
        inherited = {
            k: v for k, _, v in (os.fsdecode(pair).partition("=") for pair in file.read().split(b"\0")) if k
        }
    ids, personal = account(options["user"])
    if options["workdir"]:
        os.makedirs(options["workdir"], exist_ok=True)
    before, path = routeless_packets(), os.path.join(options["folder"], options["main"])
    # Use a file, not a pipe: a process that the script leaves running may keep it open.
    with tempfile.TemporaryFile(dir="/dev/shm" if not os.path.isdir("/tmp") else "/tmp") as output:
        script = subprocess.Popen(
            ["env", *options["interpreter"], path],  # env reports an interpreter that is missing
            cwd=options["workdir"] or None,
            env={**inherited, **personal, **with_local_names(options["variables"])},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **ids,
        )
        try:
            status: int | None = script.wait(options["seconds"])
        except subprocess.TimeoutExpired:
            status = None
            os.killpg(script.pid, signal.SIGKILL)
        tail = os.pread(output.fileno(), MOST_OUTPUT, max(os.fstat(output.fileno()).st_size - MOST_OUTPUT, 0))
    return {
        "status": status,
        "output": tail.decode(errors="replace"),
        "routeless": routeless_packets() - before,
    }


def read(name: str, folder: int, most: int) -> bytes:
    """Read a plain file of at most `most` bytes. Otherwise, raise `ValueError` with the reason."""
    mode = os.lstat(name, dir_fd=folder).st_mode
    if not stat.S_ISREG(mode):
        raise ValueError("is a symbolic link" if stat.S_ISLNK(mode) else "is not a plain file")
    with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
        if len(data := file.read(most + 1)) > most:
            raise ValueError(f"is over {most >> 20} MB")
    return data


def collect(verdicts: int) -> dict[str, object]:
    rewards, problems, bytes_left = {}, {}, MOST_LOG_BYTES
    logs: dict[str, str] = {}
    for name in {*REWARDS, "ctrf.json"}.intersection(os.listdir(verdicts)):
        try:
            rewards[name] = base64.b64encode(read(name, verdicts, LARGEST_REWARD)).decode()
        except ValueError as error:
            problems[name] = str(error)
    with suppress(OSError, RecursionError):
        for top, folders, names, folder in os.fwalk(LOGS):
            folders.sort(key=lambda name: name != "verifier")
            for name in names[: MOST_LOG_FILES - len(logs)]:
                with suppress(OSError, ValueError):
                    bytes_left -= len(data := read(name, folder, bytes_left))
                    logs[os.path.relpath(os.path.join(top, name), LOGS)] = base64.b64encode(data).decode()
    return {"rewards": rewards, "problems": problems, "logs": logs}


def verify(options: dict[str, Any], archive: bytes) -> dict[str, object]:
    """Run the verifier with a private /tests and /logs/verifier, which the agent's jobs cannot write."""

    def forged() -> list[str]:
        return [name for name in REWARDS if os.path.lexists(os.path.join(VERDICTS, name))]

    paths, workdir = (VERDICTS, options["folder"]), os.getcwd()
    beforehand = forged()
    make_folder(LOGS, empty=False)
    for path in paths:
        make_folder(path, empty=path == VERDICTS or not options["keep"])
        # Mounts on these two folders stay private. The verifier's other mounts reach the node as usual.
        call("mount", path, path, None, BIND, None)
        call("mount", None, path, None, PRIVATE, None)
    shared = os.open("/proc/self/ns/mnt", os.O_RDONLY)
    try:
        if options["shared"]:
            with suppress(OSError):
                unpack(archive, options["folder"])
        call("unshare", NEW_MOUNTS)
        original = os.open(options["folder"], os.O_RDONLY)
        for path in paths:
            call("mount", "tmpfs", path, "tmpfs", 0, "mode=1777,size=512m")
        verdicts = os.open(VERDICTS, os.O_RDONLY)
        if options["keep"]:
            shutil.copytree(
                f"/proc/self/fd/{original}/.", options["folder"], symlinks=True, dirs_exist_ok=True
            )
        devices = [os.stat(path).st_dev for path in paths]
        unpack(archive, options["folder"])
        os.chdir(workdir)
        report = run(options) | collect(verdicts)
        moved = [p for p, dev in zip(paths, devices) if not os.path.exists(p) or os.stat(p).st_dev != dev]
    finally:
        call("setns", shared, NEW_MOUNTS)
        for path in paths:
            LIBC.umount2(os.fsencode(path), DETACH)
    return report | {
        "beforehand": beforehand,
        "meanwhile": moved + [f"{VERDICTS}/{name}" for name in forged()],
    }


def main() -> None:
    options, archive = json.loads(sys.stdin.buffer.readline()), sys.stdin.buffer.read()
    os.umask(0o022)
    try:
        if options["verifier"]:
            report = verify(options, archive)
        else:
            if not options["keep"]:
                make_folder(options["folder"], empty=True)
            unpack(archive, options["folder"])
            report = run(options) if options["main"] else {"status": 0, "output": ""}
    finally:
        if options["main"] and not options["keep"]:
            shutil.rmtree(options["folder"], ignore_errors=True)
    sys.stdout.write("\n" + json.dumps(report))


main()
