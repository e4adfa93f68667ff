"""Runs as sshd's forced command: turns a login into a process of the task's image, as `docker exec` would."""

import ctypes
import json
import os
import signal
import sys
import warnings  # noqa: F401  # execvpe imports it, when our library is already out of reach

# The gateway marks the agent's commands with it. The controller's own run as root.
MARK = "LC_COMMAND"
SFTP = "/usr/lib/openssh/sftp-server"
TOOLS = "/dev/.tools"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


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


def main() -> None:
    with open("/etc/enter.json") as file:
        login = json.load(file)
    if ctypes.CDLL(None).setns(os.open("/run/task", os.O_RDONLY), 0):
        sys.exit("cannot enter the task's container")
    os.makedirs(login["workdir"], exist_ok=True)
    os.chdir(login["workdir"])
    is_agent, is_entrypoint = MARK in os.environ, len(sys.argv) > 1
    variables = {
        "PATH": PATH,
        "HOME": become(login["user"] if is_agent else login["images_user"] if is_entrypoint else "0"),
        **login["variables"],
        **(login["agents_variables"] if is_agent else {}),
        **{name: os.environ[name] for name in (MARK, "TERM") if name in os.environ},
    }
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    if is_entrypoint:  # with a command that only keeps a container alive
        os.execvpe(login["entrypoint"][0], [*login["entrypoint"], "sh", "-c", "sleep infinity"], variables)
    command = os.environ.get("SSH_ORIGINAL_COMMAND")
    if command and command.strip() == SFTP:
        os.execve(
            f"{TOOLS}/loader", ["sftp", "--library-path", f"{TOOLS}/libraries", TOOLS + SFTP], variables
        )
    shell = next(filter(os.path.exists, ("/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash")), "/bin/sh")
    os.execve(shell, ["bash", "--norc", "-c", command] if command else ["bash"], variables)


main()
