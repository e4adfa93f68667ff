"""Runs on a node, and prints the number of seconds until each timer is due.

Timers that came with a package, such as the daily clean-up, are left out.
"""

import glob
import json
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

UNITS = {"us": 1e-6, "ms": 1e-3, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
DAY_MINUTES = 1440


def output(*argv: str) -> str:
    with suppress(OSError):
        return subprocess.run(argv, capture_output=True, text=True, errors="replace").stdout
    return ""


def seconds(text: str) -> float:
    """Parse a time span. The result is infinite for `infinity`, and for units longer than a day."""
    parts = re.findall(r"(\d+(?:\.\d+)?)([a-z]*)", text)
    return sum(float(number) * UNITS.get(unit, math.inf) for number, unit in parts) if parts else math.inf


def systemd() -> Iterator[float]:
    keys = "NextElapseUSecMonotonic NextElapseUSecRealtime AccuracyUSec RandomizedDelayUSec"
    keys += " FragmentPath DropInPaths SubState RestartUSec RuntimeMaxUSec"
    listing = output("systemctl", "show", "*.timer", "*.service", *(f"-p{key}" for key in keys.split()))
    for block in listing.split("\n\n"):
        unit = dict(line.split("=", 1) for line in block.splitlines() if "=" in line)
        if unit.get("SubState") == "auto-restart":
            yield seconds(unit["RestartUSec"])
        if unit.get("SubState") == "running" and "RuntimeMaxUSec" in unit:
            yield seconds(unit["RuntimeMaxUSec"])
        is_stock = unit.get("FragmentPath", "").startswith(("/lib", "/usr/lib")) and not unit["DropInPaths"]
        if unit.get("SubState") == "waiting" and "AccuracyUSec" in unit and not is_stock:
            monotonic, date = unit["NextElapseUSecMonotonic"], unit["NextElapseUSecRealtime"]
            due = seconds(monotonic) - time.monotonic() if monotonic != "0" else math.inf
            if date:
                due = min(due, float(output("date", "+%s", "-d", date) or math.inf) - time.time())
            yield max(due, 0) + seconds(unit["AccuracyUSec"]) + seconds(unit["RandomizedDelayUSec"])


def allows(field: str, value: int) -> bool:
    for part in field.split(","):
        if found := re.fullmatch(r"(?:\*|(\d+)(?:-(\d+))?)(?:/([1-9]\d*))?", part):
            low, high = int(found[1] or 0), int(found[2] or found[1] or 59)
            if value in range(low, high + 1, int(found[3] or 1)):
                return True
    return False


def cron() -> Iterator[float]:
    """Only the minute and hour fields are read. A job that is not due today only makes the wait longer."""
    now = time.time()
    packaged = "".join(Path(name).read_text() for name in glob.glob("/var/lib/dpkg/info/*.conffiles")).split()
    for name in {"/etc/crontab", *glob.glob("/etc/cron.d/*"), *glob.glob("/var/spool/cron/crontabs/*")}:
        if not os.path.isfile(name) or (
            name in packaged and name not in output("dpkg", "--verify", owner(name))
        ):
            continue
        text = Path(name).read_text(errors="replace").replace("@hourly", "0 *")
        for minute, hour in re.findall(r"^\s*([\d*][\d*,/-]*)\s+([\d*][\d*,/-]*)\s", text, re.M):
            for due in (60 * step - now % 60 for step in range(1, DAY_MINUTES)):
                then = time.localtime(now + due + 1)
                if allows(minute, then.tm_min) and allows(hour, then.tm_hour):
                    yield due + 2  # cron wakes a second late
                    break


def owner(path: str) -> str:
    return output("dpkg", "--search", path).partition(":")[0]


def at() -> Iterator[float]:
    """A job's file name ends with its start time, in minutes."""
    for name in glob.glob("/var/spool/cron/atjobs/" + "?" * 14):
        yield int(name[-8:], 16) * 60 - time.time()


def sleepers() -> Iterator[float]:
    for line in output("ps", "-o", "etimes=,args=", "-C", "sleep").splitlines():
        age, _, *lengths = line.split()
        yield seconds(" ".join(lengths)) - int(age)


if __name__ == "__main__":
    found = [due for source in (systemd, cron, at, sleepers) for due in source() if 0 <= due < math.inf]
    sys.stdout.write("\n" + json.dumps(found))
