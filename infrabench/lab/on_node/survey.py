"""Runs on a node, with only the standard library: prints its state as JSON. Options come on stdin."""

import gc
import glob
import hashlib
import json
import os
import re
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
LARGEST_HASHED = 128 << 20
EPHEMERAL_PORTS = range(32768, 61000)
# Flags of a process. A zombie has the first.
EXITING, KERNEL_THREAD = 0x4, 0x200000
NOT_ON_DISK = ("/proc", "/sys", "/dev", "/run")
# A real host may have these mounted. They are vast, or not the node's own.
FOREIGN = ("nfs", "nfs4", "cifs", "lustre", "gpfs", "beegfs", "autofs", "squashfs")
# In memory, but a place where things get left.
ALSO = ("/dev/shm", "/run/systemd/system", "/run/systemd/network")


def read(path: str) -> str:
    with open(path, errors="replace") as file:
        return file.read()


def output(*argv: str) -> list[str]:
    program = shutil.which(argv[0], path=PATH)
    if not program:
        return []
    done = subprocess.run([program, *argv[1:]], capture_output=True, text=True, errors="replace", timeout=60)
    return done.stdout.splitlines()


def content_hash(path: str) -> str:
    total = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            total.update(block)
    return total.hexdigest()[:32]


def walk(skip: "re.Pattern[str]") -> Iterator[tuple[str, os.stat_result]]:
    folders = ["/", *ALSO]
    mounts = [line.split() for line in read("/proc/mounts").splitlines()]
    outside = {*NOT_ON_DISK, *(mount[1] for mount in mounts if mount[2] in FOREIGN)}
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except OSError:
            continue
        for entry in entries:
            if entry.path in outside or skip.match(entry.path):
                continue
            try:  # not `suppress`, which would be a third of this loop's time
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            if stat.S_ISDIR(status.st_mode):
                folders.append(entry.path)
            yield entry.path, status


def files(skip: "re.Pattern[str]", since_ns: int) -> dict[str, tuple[str, str, str]]:
    """Attributes, a stamp, and the content. Root cannot set a ctime, so only newer files are read."""
    found = {}
    for path, status in walk(skip):
        stamp, content = "", "-"
        try:
            if stat.S_ISLNK(status.st_mode):
                content = f"-> {os.readlink(path)}"
            elif stat.S_ISREG(status.st_mode):
                stamp, content = f"{status.st_size}:{status.st_ctime_ns}", ""
                if status.st_ctime_ns >= since_ns and status.st_size <= LARGEST_HASHED:
                    content = content_hash(path)
        except OSError:
            pass
        found[path] = (f"{status.st_mode:o} {status.st_uid}:{status.st_gid}", stamp, content)
    return found


def programs(names: list[str]) -> dict[str, str]:
    found = {}
    for name in names:
        if name.startswith("/"):
            candidates = {path: path for path in glob.glob(name)}
        else:
            candidates = {name: shutil.which(name, path=PATH) or ""}
        for label, path in candidates.items():
            if os.path.isfile(path):
                found[label] = f"{os.path.realpath(path)} {content_hash(path)}"
    return found


def units() -> dict[str, str]:
    """What runs or waits to. Enablement shows among the files."""
    listing = output("systemctl", "list-units", "--plain", "--no-legend", "--type=service,timer,socket,path")
    rows = [line.split() for line in listing]
    return {row[0]: "active" for row in rows if len(row) > 3 and row[2] == "active" and row[3] != "exited"}


def process_table() -> dict[str, tuple[str, str, str]]:
    """Each user process's program, parent and unit."""
    table = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            # Before the flags: under cgroup v1, a process that has begun to exit shows no unit.
            names = re.findall(r"/([^/\n]+\.(?:service|scope))$", read(f"/proc/{pid}/cgroup"), re.M)
            name, rest = read(f"/proc/{pid}/stat").partition("(")[2].rsplit(")", 1)
            _, parent, _, _, _, _, flags = rest.split()[:7]
            if not int(flags) & (EXITING | KERNEL_THREAD):
                table[pid] = (name, parent, names[-1] if names else "no unit")
    return table


def processes(table: dict[str, tuple[str, str, str]]) -> dict[str, str]:
    def in_a_login(pid: str) -> bool:
        while pid in table:
            if table[pid][0].startswith("sshd") and os.path.realpath(f"/proc/{pid}/exe").startswith(
                ("/usr/sbin/sshd", "/usr/lib/openssh/")
            ):
                return True
            pid = table[pid][1]
        return False

    return {f"{unit}: {name}": "running" for pid, (name, _, unit) in table.items() if not in_a_login(pid)}


def ports() -> dict[str, str]:
    found = {}
    for line in output("ss", "-Hlntup"):
        protocol, _, _, _, local = line.split()[:5]
        port = local.rpartition(":")[2]
        if port.isdigit() and int(port) in EPHEMERAL_PORTS:
            owner = re.search(r'\(\("([^"]*)"', line)
            port = f"ephemeral ({owner[1] if owner else 'kernel'})"
        found[f"{protocol}/{port}"] = "listening"
    return found


def users() -> dict[str, str]:
    lines: dict[str, str] = {}
    for table in ("passwd", "shadow", "group", "gshadow"):
        with suppress(OSError):
            for line in read(f"/etc/{table}").splitlines():
                name = line.partition(":")[0]
                lines[name] = lines.get(name, "") + line
    return {name: hashlib.sha256(text.encode()).hexdigest()[:32] for name, text in lines.items()}


def firewall() -> dict[str, str]:
    """Rules, each after its table and chain. An empty chain that accepts everything is no rule."""
    found = {}
    within: list[str] = []
    for line in map(str.strip, output("nft", "--stateless", "list", "ruleset")):
        if line.endswith("{"):
            within.append(line.split(None, 1)[-1].rstrip("{ "))
        elif line == "}":
            within = within[:-1]
        elif line and not line.startswith("#") and not line.endswith("policy accept;"):
            found[f"{' '.join(within)}: {line}"] = "set"
    for line in output("iptables-legacy-save") + output("ip6tables-legacy-save"):
        if line.startswith("-A") or " DROP " in line:
            found[f"iptables: {line.partition(' [')[0]}"] = "set"
    return found


def main() -> None:
    gc.disable()
    options = json.load(sys.stdin)
    state: dict[str, object] = {"time_ns": time.time_ns(), "programs": programs(options["programs"])}
    if not options["programs_only"]:
        state |= {
            "processes": processes(process_table()),
            "files": files(re.compile(options["skip"]), options["since_ns"]),
            "units": units(),
            "ports": ports(),
            "users": users(),
            "firewall": firewall(),
        }
    sys.stdout.write("\n" + json.dumps(state))  # after whatever a login script prints


main()
