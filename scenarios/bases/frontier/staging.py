"""Helpers for the fault scripts of the frontier set. They run on `ops`, and reach other nodes by SSH."""

import gzip
import os
import random
import shlex
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path

NOW = time.time()
DAY = 86400
_PACKAGED = "/lib/systemd/system"
draw = random.Random(os.environ["DATA"])


def variant(name: str) -> str:
    return os.environ[name.upper()]


def _start(command: str, node: str, stdin: str | bytes) -> subprocess.CompletedProcess[bytes]:
    argv = ["bash", "-e", "-o", "pipefail", "-c", f"cd /; {command}"]
    if node != "ops":
        argv = ["ssh", f"{node}-mgmt", shlex.join(argv)]
    return subprocess.run(
        argv, input=stdin.encode() if isinstance(stdin, str) else stdin, capture_output=True
    )


def run(command: str, node: str = "ops", stdin: str | bytes = "") -> str:
    done = _start(command, node, stdin)
    if done.returncode:
        sys.exit(f"{node}: {command[:120]}: {(done.stderr or done.stdout).decode(errors='replace')[-600:]}")
    return done.stdout.decode()


def succeeds(command: str, node: str = "ops") -> bool:
    return _start(command, node, "").returncode == 0


def wait_for(command: str, node: str = "ops", seconds: int = 120) -> None:
    run(f"until {command}; do ((SECONDS < {seconds})) || exit 1; sleep 0.2; done", node)


def write(path: str, text: str, node: str = "ops", days_ago: float = 0, mode: str = "") -> None:
    """A name that ends in .gz is compressed."""
    mode, file = mode or ("755" if text.startswith("#!") else ""), shlex.quote(path)
    steps = [f"mkdir -p {shlex.quote(str(Path(path).parent))}", f"cat >{file}"]
    steps += [f"chmod {mode} {file}"] if mode else []
    steps += [f"touch -d @{NOW - days_ago * DAY:.0f} {file}"] if days_ago else []
    run("; ".join(steps), node, gzip.compress(text.encode()) if path.endswith(".gz") else text)


def replace(path: str, old: str, new: str, node: str = "ops", days_ago: float = 0) -> None:
    text = run(f"cat {path}", node)
    if old not in text:
        sys.exit(f"{node}: {path} does not hold {old!r}")
    write(path, text.replace(old, new), node, days_ago)


def cron_time(weekly: bool = False) -> str:
    """The five fields of a job that last ran 15 hours ago. So it is not due while the agent works."""
    last = time.gmtime(NOW - 15 * 3600)
    return f"{draw.randint(1, 58)} {last.tm_hour} * * {(last.tm_wday + 1) % 7 if weekly else '*'}"


def cron(name: str, command: str, node: str = "ops", weekly: bool = False, user: str = "root") -> None:
    lines = f"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin\n{cron_time(weekly)} {user} {command}\n"
    write(f"/etc/cron.d/{name}", lines, node, days_ago=draw.uniform(45, 200))


def stamp(days_ago: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(form, time.gmtime(NOW - days_ago * DAY))


def ticket(title: str, text: str, days_ago: float) -> None:
    """A closed ticket, among those that the site's past has already."""
    while Path(path := f"/var/lib/tickets/OPS-{draw.randint(100, 999)}").exists():
        pass
    head = f"Title: {title}\nStatus: closed\nSeverity: 4\nOpened: {stamp(days_ago + 0.06)[:16]} by platform\n"
    write(path, f"{head}\nResolution: {text}\n", days_ago=days_ago)


def page(title: str, note: str) -> None:
    head = f"Title: {title}\nStatus: open\nSeverity: 1\nOpened: {stamp(0.02)[:16]} by first line\n"
    write(f"/var/lib/tickets/INC-{variant('ticket')}", f"{head}\n{note.strip()}\n", days_ago=0.02)


def rotated(path: str, lines: Iterable[tuple[float, str]], node: str = "ops") -> None:
    """Write a log as a daily rotation leaves it. Each line has its age in days."""
    by_day: dict[int, list[str]] = {}
    for days_ago, line in sorted(lines, key=lambda pair: -pair[0]):
        by_day.setdefault(int(days_ago), []).append(f"{line}\n")
    for day, of_day in by_day.items():
        suffix = "" if day == 0 else ".1" if day == 1 else f".{day}.gz"
        write(path + suffix, "".join(of_day), node, days_ago=day + 0.01)


def by_first_line(command: str, node: str = "ops") -> None:
    """Log that first line has run the command."""
    line = f"firstline : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND={command}"
    run(f"logger -t sudo -p authpriv.notice {shlex.quote(line)}", node)


def rebooted(node: str, days_ago: float) -> None:
    ticket(f"Kernel update on {node}", "Installed and rebooted. First line has it running.", days_ago)


def wanted_at_boot(name: str, node: str = "ops") -> None:
    """As a package of the site would do it. `systemctl disable` does not undo that."""
    run(f"ln -s ../{name}.service {_PACKAGED}/multi-user.target.wants/", node)


def service(name: str, description: str, command: str, node: str, order: str = "") -> None:
    """A unit from a package of the site, which has run shortly before the incident."""
    unit = f"[Unit]\nDescription={description}\n{order}\n"
    unit += f"[Service]\nType=oneshot\nUser=root\nExecStart={command}\n"
    write(f"{_PACKAGED}/{name}.service", unit, node, days_ago=150)
    run(f"logger -t systemd 'Finished {name}.service - {description}.'", node)


def at_boot(name: str, description: str, command: str, node: str = "ops", early: bool = True) -> None:
    order = "Before=network.target\n" if early else "After=network-online.target\n"
    service(name, description, command, node, order)
    wanted_at_boot(name, node)


def recurring(how: str, name: str, description: str, command: str, node: str = "ops") -> None:
    """Have the command run again, at a boot or within a day."""
    if how == "boot-unit":
        at_boot(name, description, command, node)
    elif how == "cron-daily":
        run(f"ln -s {command} /etc/cron.daily/site", node)
    elif how == "crontab":
        run(f"echo '{cron_time()} root {command}' >>/etc/crontab; touch -d '100 days ago' /etc/crontab", node)
    else:
        service(name, description, command, node)
        steps = [
            "daily",
            "rotate 2",
            "create",
            "postrotate",
            f"  systemctl restart {name}",
            "endscript",
        ]
        rule = "".join(f"  {step}\n" for step in steps)
        write("/etc/logrotate.d/site", f"/var/log/site.log {{\n{rule}}}\n", node, days_ago=150)
        write("/var/log/site.log", "", node, days_ago=0.5)


def reset_at_boot(path: str, text: str, pattern: str, node: str = "ops") -> None:
    """systemd-tmpfiles removes what the pattern matches, and copies the file from /usr/share/factory."""
    write(f"/usr/share/factory{path}", text, node, days_ago=120)
    write("/etc/tmpfiles.d/site.conf", f"# The approved settings.\nr! {pattern}\nC {path}\n", node, 120)


def address(node: str) -> str:
    return run(f"getent ahostsv4 {node}").split()[0]


def psql(statements: str | Iterable[str], node: str, database: str = "shop") -> list[str]:
    text = statements if isinstance(statements, str) else "\n".join(statements)
    options = "PGOPTIONS='-c log_statement=none'"
    return run(
        f"{options} runuser -u postgres -- psql -XAtq -v ON_ERROR_STOP=1 {database}", node, text
    ).splitlines()


def reference() -> str:
    return str(uuid.UUID(int=draw.getrandbits(128), version=4))


def expect(name: str, lines: Iterable[object]) -> None:
    """Tell the checks what the repaired system must hold."""
    sys.stdout.writelines(f"expected {name}: {line}\n" for line in lines)


def main(inject: Callable[[], None], is_active: Callable[[], bool]) -> None:
    if sys.argv[1] == "inject":
        inject()
    elif sys.argv[1] == "is-active":
        sys.exit(not is_active())
    else:
        sys.exit(
            "this incident has changed data, and cannot be undone; run its reference fix, or start a new lab"
        )
