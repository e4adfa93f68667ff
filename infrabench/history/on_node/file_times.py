"""Runs on a node, as a part of steps.py: sets the times of files."""

import os
import random
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

# Only settings and scripts get another time. The time of a data file may matter to its service.
SETTINGS = (
    "/etc",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/usr/local/etc",
    "/var/spool/cron",
    "/usr/share/doc/runbooks",
)
# A fault's change in these is dated too. Other files keep their time, which Java and Python use for caches.
PROGRAMS = ("/opt", "/usr/local/lib", "/usr/local/share", "/lib/systemd/system", "/root")
TICKETS = "/var/lib/tickets"
# Thousands of links that no operator looks at.
SKIPPED = ("/etc/ssl/certs", "/etc/alternatives")


def walk(folders: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    for path in folders:
        with suppress(OSError):
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode) and path not in SKIPPED:
                yield from walk(f"{path}/{name}" for name in sorted(os.listdir(path)))
            yield path, status


def set_time(path: str, moment: float) -> None:
    with suppress(OSError):  # the file may be immutable, or a mount
        os.utime(path, (moment, moment), follow_symlinks=False)


def date_installation(age_s: float, days: int, draw: random.Random) -> None:
    """Date what the image and the roles wrote. Some files look edited since, as a fault's file will."""
    now, built = time.time(), os.stat("/var/lib/dpkg/info/base-files.list").st_mtime - 3600
    configured = os.stat("/var/lib/dpkg/status").st_mtime
    for path, status in list(walk(SETTINGS)):
        if status.st_mtime >= built:
            is_edited = status.st_mtime > configured and stat.S_ISREG(status.st_mode) and draw.random() < 0.4
            set_time(path, now - (draw.uniform(1, days) * 86400 if is_edited else age_s))


def date_changes(since: float, age_s: float, folders: Iterable[str]) -> None:
    for path, status in list(walk(folders)):
        if status.st_mtime >= since:
            set_time(path, status.st_mtime - age_s)


def renew_change_times(since: float, draw: random.Random) -> None:
    """Nobody can set a file's ctime. So the site's files all get a new one, after the faults' files."""
    recent = time.time() - 61 * 86400
    others = [(path, s.st_mtime) for path, s in walk(SETTINGS) if s.st_ctime < since and s.st_mtime > recent]
    draw.shuffle(others)
    time.sleep(0.01)  # file times come from a coarse clock
    for path, moment in others:
        set_time(path, moment)
