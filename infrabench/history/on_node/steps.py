"""Runs on a node: one step of history.py. Its input is the step's name and its options."""

import gzip
import json
import os
import random
import stat
import subprocess
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # on a node, those sources come before this one
    from infrabench.history.on_node.file_times import (
        PROGRAMS,
        SETTINGS,
        TICKETS,
        date_changes,
        date_installation,
        renew_change_times,
        set_time,
        walk,
    )
    from infrabench.history.on_node.journal import archive, move_back, rotate

REPOSITORY = "/srv/base-config"
INVENTORY_LOG = "/var/log/inventory/inventory.log"
Options = dict[str, Any]


def write(path: str, content: bytes, age_s: float) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)
    os.chmod(path, 0o755 if content.startswith(b"#!") else 0o644)
    for changed in (path, os.path.dirname(path)):
        set_time(changed, time.time() - age_s)


def commit(changes: list[Options]) -> None:
    stream = ""
    for change in changes:
        who = f"{change['team']} <{change['team']}@localhost> {int(time.time() - change['age_s'])} +0000"
        message, content = f"{change['change']}: {change['message']}", change["content"]
        stream += f"commit refs/heads/main\ncommitter {who}\ndata {len(message)}\n{message}\n"
        stream += f"M 644 inline {change['path'][1:]}\ndata {len(content)}\n{content}\n"
    git = f"git -C {REPOSITORY}"
    steps = (
        f"git init -q --template= -b main {REPOSITORY} && {git} fast-import --quiet && {git} reset -q --hard"
    )
    subprocess.run(steps, shell=True, input=stream.encode(), check=True)
    for path, _ in walk([REPOSITORY]):
        set_time(path, time.time() - changes[-1]["age_s"])


def fail_unit(unit: Options) -> None:
    """A transient unit, so that systemd need not reload."""
    about = [f"--unit={unit['name']}", f"--description={unit['description']}", "--quiet", "--no-block"]
    subprocess.run(["systemd-run", *about, "sh", "-c", 'echo "$0" >&2; exit 1', unit["says"]], check=True)


def write_past(options: Options) -> float:
    draw, now = random.Random(options["seed"]), time.time()
    fail_unit(options["failed_unit"])
    date_installation(options["installed_s"], options["days"], draw)
    changes = [
        c for c in options["changes"] if not os.path.lexists(c["path"]) or c["path"] == "/etc/issue.net"
    ]
    for change in changes:
        write(change["path"], change["content"].encode(), change["age_s"])
    commit(changes)
    for name, (age_s, text) in options["tickets"].items() if os.path.isdir(TICKETS) else ():
        write(f"{TICKETS}/{name}", text.encode(), age_s)
    lines = sorted(options["journal"], reverse=True)
    for week in range(options["days"] // 7):
        of_week = [
            (a, text) for a, program, _, text in lines if program == "inventory" and a // 604800 == week
        ]
        text = "".join(f"{time.strftime('%F %T', time.gmtime(now - a))} {line}\n" for a, line in of_week)
        name, content = (f".{week}.gz", gzip.compress(text.encode())) if week else ("", text.encode())
        write(INVENTORY_LOG + name, content, week * 604800 + 600)
    entries = [
        {"time": now - age, "SYSLOG_IDENTIFIER": program, "PRIORITY": priority, "MESSAGE": text}
        | {"_PID": 1 if program == "systemd" else draw.randint(300, 99999)}
        for age, program, priority, text in lines
    ]
    archive(entries, options["boot_id"])
    return time.time()


def text_logs() -> dict[str, list[int]]:
    """The inode and the size of each."""
    files = ((path, status) for path, status in walk(["/var/log"]) if stat.S_ISREG(status.st_mode))
    return {path: [status.st_ino, status.st_size] for path, status in files if path.endswith(".log")}


def mark(_: Options) -> Options:
    return {"journals": rotate(), "logs": text_logs(), "time": time.time() - 0.01}


def backdate(options: Options) -> None:
    """The journal's new entries move into the past. New lines in other logs go, as if rotated away."""
    if not (before := options["mark"]):
        return
    date_changes(before["time"], options["age_s"], (*SETTINGS, *PROGRAMS, TICKETS))
    move_back(sorted(set(rotate()) - set(before["journals"])), options["age_s"], options["boot_id"])
    for path, (inode, size) in text_logs().items():
        old_inode, old_size = before["logs"].get(path, (None, 0))
        if inode == old_inode and size > old_size and is_appended_to(path):
            os.truncate(path, old_size)


def is_appended_to(path: str) -> bool:
    """A writer without O_APPEND would leave a hole in a file that was cut short."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            for number in os.listdir(f"/proc/{pid}/fd"):
                if os.readlink(f"/proc/{pid}/fd/{number}") == path:
                    with open(f"/proc/{pid}/fdinfo/{number}") as about:
                        flags = int(about.read().split()[3], 8)
                    if flags & os.O_ACCMODE and not flags & os.O_APPEND:
                        return False
    return True


def conclude(options: Options) -> None:
    date_changes(options["since"], options["age_s"], (*SETTINGS, *PROGRAMS))
    renew_change_times(options["since"], random.Random(options["seed"]))
    subprocess.run(
        ["logger", "-t", "inventory", "-p", "daemon.info"], input="\n".join(options["lines"]), text=True
    )
    with open(INVENTORY_LOG, "a") as log:
        log.write(f"{time.strftime('%F %T', time.gmtime())} collection ended\n")


os.umask(0o022)
step, given = json.load(sys.stdin)
STEPS: dict[str, Any] = {step.__name__: step for step in (write_past, mark, backdate, conclude)}
sys.stdout.write(json.dumps(STEPS[step](given)))
