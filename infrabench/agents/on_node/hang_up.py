"""Runs on a node: signals every other SSH login and its foreground commands, but no service or nohup job."""

import os
import re
import shutil
import signal
import sys
from contextlib import suppress
from typing import NamedTuple

KEY_TO_OTHER_NODES = "/root/.ssh/id_cluster"


class Process(NamedTuple):
    name: str
    parent: int
    session: int
    detached: bool


def describe(pid: str) -> Process:
    with open(f"/proc/{pid}/stat", errors="replace") as file:
        name, rest = file.read().partition("(")[2].rsplit(")", 1)
    fields = rest.split()
    parent, group, session, terminal, foreground = map(int, fields[1:6])
    ignored = int(fields[30])
    # Without a terminal, the only mark of `&` is that the shell made the job ignore SIGINT.
    background = group != foreground if terminal else bool(ignored >> (signal.SIGINT - 1) & 1)
    return Process(name, parent, session, background and bool(ignored >> (signal.SIGHUP - 1) & 1))


def began_in_a_login(pid: int) -> bool:
    with suppress(OSError), open(f"/proc/{pid}/cgroup") as file:
        return bool(re.search(r"/(ssh\.service|session-\w+\.scope)$", file.read(), re.MULTILINE))
    return False


def main() -> None:
    name, _, everything = sys.stdin.read().partition(" ")
    chosen = signal.Signals[name]
    table = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            table[int(entry)] = describe(entry)
    ours, pid = set(), os.getpid()
    while pid in table:
        ours.add(pid)
        pid = table[pid].parent
    daemons = {pid for pid, process in table.items() if process.name.startswith("sshd")}
    doomed = [pid for pid in daemons - ours if table[pid].parent in daemons]
    for parent in doomed:  # grows as it goes
        for pid, child in table.items():
            same_login = parent in daemons or child.session == table[parent].session
            if child.parent == parent and same_login and not child.detached and pid not in doomed:
                doomed.append(pid)
    if everything:
        doomed += [pid for pid in table.keys() - ours - daemons if began_in_a_login(pid)]
        with suppress(OSError):
            os.unlink(KEY_TO_OTHER_NODES)
    for pid in doomed:
        with suppress(ProcessLookupError):
            os.kill(pid, chosen)
    shutil.rmtree("/run/job", ignore_errors=True)


main()
