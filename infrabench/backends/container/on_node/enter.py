"""Starts a process of the task's image, as `docker exec` would. It is also sshd's forced command."""

import ctypes
import json
import os
import signal
import sys
import time
import warnings  # noqa: F401  # execvpe imports it, when our library is already out of reach
from typing import Any

# The gateway marks the agent's commands with it. The controller's own run as root.
MARK = "LC_COMMAND"
SFTP = "/usr/lib/openssh/sftp-server"
TOOLS = "/dev/.tools"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
MOST_NAMES = 200  # a variable may have 128 kB
BIND = 0x1000
LIBC = ctypes.CDLL(None)


def rows(table: str) -> list[list[str]]:
    if not os.path.exists(table):
        return []
    with open(table, errors="replace") as file:
        return [[*line.strip().split(":"), *[""] * 6] for line in file]


def become(account: str) -> str:
    """Takes USER or USER:GROUP, by name or number. Returns the home."""
    user, _, group = account.partition(":")
    row = next((row for row in rows("/etc/passwd") if user in (row[0], row[2])), None)
    if not row and not user.isdigit():
        sys.exit(f"the task's image has no user {user}")
    name, _, uid, gid, _, home = row[:6] if row else ("", "", user, "0", "", "/")
    groups = rows("/etc/group")
    gid = next((row[2] for row in groups if row[0] == group), group) if group else gid
    os.setgroups([int(gid), *(int(row[2]) for row in groups if name and name in row[3].split(","))])
    os.setgid(int(gid))
    os.setuid(int(uid))
    return home


def enter(login: dict[str, Any], user: str, more: dict[str, str]) -> dict[str, str]:
    """Enter the task's image as `user`. Returns the environment."""
    if LIBC.setns(os.open("/run/task", os.O_RDONLY), 0):
        sys.exit("cannot enter the task's container")
    os.makedirs(login["workdir"], exist_ok=True)
    os.chdir(login["workdir"])
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    if "no_proxy" in more and os.path.isfile("/etc/hosts"):  # the task may have added names
        with open("/etc/hosts", errors="replace") as file:
            names = [name for line in file for name in line.partition("#")[0].split()[1:]][:MOST_NAMES]
        more = more | dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join([more["no_proxy"], *names]))
    passed = {name: os.environ[name] for name in (MARK, "TERM") if name in os.environ}
    return {"PATH": PATH, "HOME": become(user), **login["variables"], **more, **passed}


def run_tool(argv: list[str], variables: dict[str, str]) -> None:
    loader = [os.path.basename(argv[0]), "--library-path", f"{TOOLS}/libraries"]
    os.execve(f"{TOOLS}/loader", [*loader, TOOLS + argv[0], *argv[1:]], variables)


def mount(login: dict[str, Any]) -> None:
    enter(login, "0", {})
    for at, (target, is_volume) in sorted(enumerate(login["mounts"]), key=lambda pair: pair[1][0]):
        source = f"{TOOLS}/mounts/{at}"
        os.makedirs(os.path.dirname(target) if os.path.isfile(source) else target, exist_ok=True)
        if not os.path.exists(target):
            open(target, "w").close()
        how = (source.encode(), None, BIND) if is_volume else (b"tmpfs", b"tmpfs", 0)
        if LIBC.mount(how[0], os.fsencode(target), how[1], how[2], None):
            sys.exit(f"cannot mount {target}")


def supervise(login: dict[str, Any]) -> None:
    """Run the container's own process, with Compose's restart policy."""
    while login["waits"] and not os.path.exists("/etc/may-start"):
        time.sleep(0.05)
    while True:
        if not (child := os.fork()):
            variables = enter(login, login["process_user"], login["process_variables"])
            try:
                os.execvpe(login["process"][0], login["process"], variables)
            except OSError as error:
                sys.exit(f"{login['process'][0]}: {error.strerror}")
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if login["restart"] == "no" or (login["restart"] == "on-failure" and not status):
            break
        time.sleep(1)
    with open("/run/exit-status", "w") as file:
        file.write(str(status))


def log_in(login: dict[str, Any]) -> None:
    is_agent = MARK in os.environ
    variables = enter(login, login["user"], login["agents_variables"]) if is_agent else enter(login, "0", {})
    command = os.environ.get("SSH_ORIGINAL_COMMAND")
    if command and command.strip() == SFTP:
        run_tool([SFTP], variables)
    shell = next(filter(os.path.exists, ("/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash")), "/bin/sh")
    os.execve(shell, ["bash", "--norc", "-c", command] if command else ["bash"], variables)


def main() -> None:
    with open("/etc/enter.json") as file:
        login = json.load(file)
    if sys.argv[1:2] == ["python"]:
        run_tool(["/usr/bin/python3", *sys.argv[2:]], enter(login, "0", {}))
    {"": log_in, "mount": mount, "supervise": supervise}["".join(sys.argv[1:2])](login)


main()
