"""Runs on a node, with only the standard library: prints its state. Options come on stdin.

The output is a line that marks the start, and then one zlib stream of JSON lines: all but the files, the
files in batches, and an end. Nothing is kept for each file, so millions of them need no more memory.
"""

import base64
import fcntl
import fnmatch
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
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
LARGEST_HASHED = 128 << 20
EPHEMERAL_PORTS = range(32768, 61000)
# Flags of a process. A zombie has the first.
EXITING, KERNEL_THREAD = 0x4, 0x200000
NOT_SEARCHED = ("/proc", "/sys", "/dev/pts", "/dev/.tools")
# A real host may have these mounted. They are vast, or not the node's own, or may never answer.
FOREIGN = ("nfs", "nfs4", "cifs", "lustre", "gpfs", "beegfs", "autofs", "squashfs", "fuse", "proc", "sysfs")
# Searched only for programs with privileges, but for the places in them where things get left.
IN_MEMORY = ("/dev", "/run")
ALSO = ("/dev/shm", "/run/systemd/system", "/run/systemd/network")
# How much is told of a file.
COMPARED, IGNORED, ONLY_IF_PRIVILEGED = range(3)
# Of new files that are alike, this many are listed, and the rest are counted.
MOST_ALIKE, MOST_NEW = 1000, 50_000
FS_IOC_GETFLAGS, FILE_FLAGS = 0x80086601, {"immutable": 0x10, "append-only": 0x20}
CONFIGURATION = ("/etc/", "/usr/local/", "/opt/", "/run/systemd/", "/usr/lib/systemd/")
ROUTING_DAEMONS = (
    *("ra", "dhcp", "redirect", "keepalived"),
    *("bird", "bgp", "ospf", "zebra", "babel", "isis", "rip"),
)
LIMITS = (
    *("cpu", "fsize", "data", "stack", "core", "rss", "nproc", "nofile", "memlock", "as", "locks"),
    *("sigpending", "msgqueue"),
)
# A container sees the controller's other settings too.
NAMESPACED = ("net/", "kernel/shm", "kernel/msg", "kernel/sem", "kernel/domainname", "fs/mqueue/")
# Counters, secrets, and what the kernel or the network's manager sets by itself.
NO_SETTING = re.compile(
    r"net/ipv6/(conf|neigh)/(?!all/|default/)|net/ipv4/neigh/(?!default/)|net/netfilter/nf_log/|fs/binfmt_misc/"
    r"|kernel/(random/|sched_domain/|hostname|tainted|ns_last_pid|perf_event_max_sample_rate|perf_cpu_time"
    r"|hung_task_warnings)|vm/(drop_caches|stat_refresh)|.*(_key|_secret|_next_id|promote_secondaries)$"
)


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


def any_of(patterns: list[str]) -> "re.Pattern[str]":
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


def mount_table() -> list[list[str]]:
    """Each mount's root, point, options, type, and the file system's options."""
    table = []
    for line in read("/proc/self/mountinfo").splitlines():
        own, _, system = line.partition(" - ")
        fields = [*own.split(" ")[3:6], *system.split(" ")[::2]]
        table.append([re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field) for field in fields])
    return table


def capabilities(path: str) -> str:
    try:
        return "capabilities=" + os.getxattr(path, "security.capability", follow_symlinks=False)[4:20].hex()
    except OSError:
        return ""


def is_privileged(path: str, mode: int) -> bool:
    return stat.S_ISREG(mode) and bool(mode & 0o6000 or (mode & 0o111 and capabilities(path)))


def is_as_packaged(path: str) -> bool:
    owners = output("dpkg-query", "--search", path, path.removeprefix("/usr"))
    for owner in (line.partition(": ")[0] for line in owners):
        with suppress(OSError), open(path, "rb") as file:
            line = hashlib.md5(file.read(16 << 20), usedforsecurity=False).hexdigest()
            if f"{line}  " in read(f"/var/lib/dpkg/info/{owner}.md5sums"):
                return True
    return False


def marks(path: str) -> str:
    """What `ls -l` does not show."""
    found = [capabilities(path)]
    with suppress(OSError):
        found.append(f"acl={zlib.crc32(os.getxattr(path, 'system.posix_acl_access')):x}")
    with suppress(OSError):
        handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            flags = int.from_bytes(fcntl.ioctl(handle, FS_IOC_GETFLAGS, bytes(8))[:4], sys.byteorder)
        finally:
            os.close(handle)
        found += [name for name, flag in FILE_FLAGS.items() if flags & flag]
    return " ".join(filter(None, found))


def words(path: str) -> list[int]:
    """Checksums of a file's words, outside comments. It may hold secrets."""
    text = re.sub(r"(?m)^\s*[#;].*", "", read(path).lower())
    found = {*re.findall(r"[\w./:@+-]+", text), *re.findall(r"[\w.:-]+", text)}
    return [zlib.crc32(word.encode()) for word in found]


def open_logs() -> dict[str, str]:
    found = {}
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with suppress(OSError, IndexError):
            if (path := os.readlink(link)).startswith("/var/log/"):
                flags = int(read(link.replace("/fd/", "/fdinfo/")).split()[3], 8)
                if flags & os.O_ACCMODE:
                    found[path] = "append" if flags & os.O_APPEND else "write"
    return found


class Files:
    """The walk through the node's files. Root cannot set a ctime, so only newer files are read."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.ignored, self.excused = any_of(options["ignored"]), any_of(options["excused"])
        self.settings = any_of(options["settings"])
        self.since_ns = options["since_ns"]
        # A bit for the checksum of each path that earlier surveys list. Without it, every file is listed.
        self.known = zlib.decompress(base64.b64decode(options["known"])) if options["known"] else b""
        self.deadline = time.monotonic() + options["seconds"]
        self.finished = False
        self.open_logs = open_logs()
        # What new files have in common -> one's path, its owner, their number, and the bytes not listed.
        self.alike: dict[tuple[object, ...], list[Any]] = {}
        self.new = 0
        # What is left of the number of files that get a closer, slower look.
        self.packaged, self.worded = 50, 2000

    def rows(self) -> Iterator[list[object]]:
        foreign = (mount[1] for mount in mount_table() if mount[3].partition(".")[0] in FOREIGN)
        outside = {*NOT_SEARCHED, *foreign}
        known, bits = self.known, len(self.known) * 8
        # Each open folder, how much is told of its files, and the nearest folder that is not new.
        stack = [(os.scandir("/"), COMPARED, "/")]
        while stack:
            entries, inherited, anchor = stack[-1]
            for entry in self.readable(entries):
                if time.monotonic() > self.deadline:
                    return
                path, detail = entry.path, inherited
                if path in outside:
                    continue
                try:  # not `suppress`, which would be a third of this loop's time
                    status = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                if path in IN_MEMORY:
                    detail = ONLY_IF_PRIVILEGED
                elif detail == COMPARED and self.ignored.match(path):
                    detail = IGNORED
                bit = zlib.crc32(path.encode(errors="surrogateescape")) % bits if bits else 0
                is_new = bool(bits) and not known[bit >> 3] >> (bit & 7) & 1
                is_told = detail != ONLY_IF_PRIVILEGED or is_privileged(path, status.st_mode)
                if is_told and (not is_new or self.has_room(path, status, detail, anchor)):
                    yield self.row(path, status, detail, is_new)
                if stat.S_ISDIR(status.st_mode):
                    with suppress(OSError):
                        below = COMPARED if path in ALSO else detail
                        stack.append((os.scandir(path), below, anchor if is_new else path))
                        break
            else:
                stack.pop()
        self.finished = True

    @staticmethod
    def readable(entries: Iterator["os.DirEntry[str]"]) -> Iterator["os.DirEntry[str]"]:
        with suppress(OSError):
            while entry := next(entries, None):  # `yield from` would close the folder with this generator
                yield entry

    def has_room(self, path: str, status: os.stat_result, detail: int, anchor: str) -> bool:
        mode = status.st_mode
        kind: tuple[object, ...] = (
            detail or (self.excused.match(path) and -1),
            mode & 0o111 and is_privileged(path, mode),
            mode,
        )
        if len(self.alike) < MOST_NEW:
            kind += (anchor, status.st_uid, status.st_size >> 20 > 0)
        group = self.alike.get(kind) or self.alike.setdefault(kind, [path, status.st_uid, 0, 0])
        group[2] += 1
        if group[2] <= (MOST_ALIKE if self.new < MOST_NEW else 1):
            self.new += 1
            return True
        group[3] += status.st_size
        return False

    def row(self, path: str, status: os.stat_result, detail: int, is_new: bool) -> list[object]:
        mode, size, is_fresh = status.st_mode, status.st_size, status.st_ctime_ns >= self.since_ns
        stamp, content = "", "-"
        more: dict[str, object] = {}
        try:
            if stat.S_ISLNK(mode):
                content = f"-> {os.readlink(path)}"
            elif stat.S_ISDIR(mode) and is_fresh:
                more["marks"] = marks(path)
            elif stat.S_ISREG(mode):
                stamp, content = f"{size}:{status.st_ctime_ns}", ""
                if is_fresh:
                    more["marks"] = marks(path)
                    if detail == COMPARED and not is_new and size <= LARGEST_HASHED:
                        content = content_hash(path)
                if path.startswith("/var/log/"):
                    more["log"] = self.log(path)
                if self.known:
                    self.look_closer(path, status, is_fresh, more)
        except OSError:
            pass
        attributes = f"{mode:o} {status.st_uid}:{status.st_gid}"
        # Space can be taken beyond a file's end. Rounding up to a block does not count.
        taken = max(size, status.st_blocks * 512 - (1 << 16))
        return [path, detail != COMPARED, attributes, stamp, content, status.st_ino, taken, more]

    def log(self, path: str) -> list[object]:
        with open(path, "rb") as file:
            first = file.readline(256)
        space = os.statvfs(path)
        is_full = space.f_bavail * 10 < space.f_blocks and space.f_bavail * space.f_frsize < 1 << 28
        head = zlib.crc32(first) if first.endswith(b"\n") or len(first) == 256 else None
        return [head, self.open_logs.get(path, ""), is_full]

    def look_closer(self, path: str, status: os.stat_result, is_fresh: bool, more: dict[str, object]) -> None:
        if is_fresh and self.packaged and is_privileged(path, status.st_mode):
            self.packaged -= 1
            more["packaged"] = is_as_packaged(path)
        is_setting = self.settings.match(path) or (is_fresh and path.startswith(CONFIGURATION))
        if is_setting and self.worded and status.st_size <= 1 << 17:
            self.worded -= not self.settings.match(path)
            more["words"] = words(path)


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


class Process(NamedTuple):
    name: str
    parent: str
    unit: str
    started: int
    state: str
    nice: str


def process_table() -> dict[str, Process]:
    table = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            # Before the flags: under cgroup v1, a process that has begun to exit shows no unit.
            names = re.findall(r"/([^/\n]+\.(?:service|scope))$", read(f"/proc/{pid}/cgroup"), re.M)
            name, rest = read(f"/proc/{pid}/stat").partition("(")[2].rsplit(")", 1)
            fields, unit = rest.split(), names[-1] if names else "no unit"
            if not int(fields[6]) & (EXITING | KERNEL_THREAD):
                table[pid] = Process(name, fields[1], unit, int(fields[19]), fields[0], fields[16])
    return table


def processes(table: dict[str, Process]) -> dict[str, str]:
    def in_a_login(pid: str) -> bool:
        while pid in table:
            if table[pid].name.startswith("sshd") and os.path.realpath(f"/proc/{pid}/exe").startswith(
                ("/usr/sbin/sshd", "/usr/lib/openssh/")
            ):
                return True
            pid = table[pid].parent
        return False

    return {f"{own.unit}: {own.name}": "running" for pid, own in table.items() if not in_a_login(pid)}


def limits(table: dict[str, Process]) -> dict[str, str]:
    """Those of each service's main process and workers. A job that a service runs sets its own."""
    oldest: dict[str, str] = {}
    found: dict[str, set[str]] = {}
    for pid, own in sorted(table.items(), key=lambda item: (item[1].started, int(item[0]))):
        first = oldest.setdefault(own.unit, pid)
        is_worker = own.name == table[first].name and own.name not in ("sshd", "cron", "atd")
        is_wrapped = own.parent == first and table[first].name.endswith("sh")
        if not own.unit.endswith(".service") or not (pid == first or is_worker or is_wrapped):
            continue
        with suppress(OSError):
            rows = zip(LIMITS, read(f"/proc/{pid}/limits").splitlines()[1:])  # noqa: B905 (Python 3.9)
            values = {name: ":".join(row[26:].split()[:2]) for name, row in rows}
            values["priority"] = own.nice
            values["oom_score_adj"] = read(f"/proc/{pid}/oom_score_adj").strip()
            values["cpus"] = str(len(os.sched_getaffinity(int(pid))))
            values["state"] = "stopped" if own.state == "T" else "running"
            for name, value in values.items():
                found.setdefault(f"{own.unit}: {own.name} {name}", set()).add(value)
    return {name: " ".join(sorted(values)) for name, values in found.items()}


def properties() -> dict[str, str]:
    """What `systemctl set-property --runtime` has set."""
    found = {}
    for path in glob.glob("/run/systemd/system.control/*.d/*.conf"):
        with suppress(OSError):
            for name, value in re.findall(r"(?m)^(\w+)=(.*)", read(path)):
                found[f"{path.split('/')[4][:-2]}: {name}"] = value
    return found


def listeners(table: dict[str, Process]) -> dict[str, str]:
    """Each port, and its process as `processes` names it."""
    found = {}
    for line in output("ss", "-Hlntup"):
        protocol, _, _, _, local = line.split()[:5]
        port = local.rpartition(":")[2]
        owner = re.search(r'\(\("([^"]*)",pid=(\d+)', line)
        if port.isdigit() and int(port) in EPHEMERAL_PORTS:
            port = f"ephemeral ({owner[1] if owner else 'kernel'})"
        found[f"{protocol}/{port}"] = (
            f"{table[owner[2]].unit}: {owner[1]}" if owner and owner[2] in table else ""
        )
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


def network() -> "dict[str, str] | None":
    """None on a node whose `ip` cannot tell. What a lease or a routing daemon brings is left out."""
    try:
        links = json.loads("".join(output("ip", "-json", "address")))
    except ValueError:
        return None
    found = {}
    for link in filter(None, links):
        name, flags = link["ifname"], set(link["flags"])
        found[f"link {name}"] = link.get("link_type", "")
        found[f"link {name} state"] = "up" if "UP" in flags else "down"
        found[f"link {name} flags"] = " ".join(sorted(flags & {"NOARP", "PROMISC", "ALLMULTI", "MULTICAST"}))
        for key in ("mtu", "master", "txqlen", *(("address",) if name.startswith("e") else ())):
            found[f"link {name} {key}"] = str(link.get(key, "none"))
        for own in link.get("addr_info", ()):
            if "local" in own and not own.get("dynamic") and not own["local"].startswith("fe80:"):
                found[f"address {own['local']}/{own['prefixlen']} dev {name}"] = ""
    for family in ("-4", "-6"):
        for line in output("ip", "-oneline", family, "route", "show", "table", "all"):
            origin = re.search(r" proto (\w+)", line)
            if origin and origin[1] == "kernel" and (family == "-6" or " table local" in line):
                continue
            if not origin or origin[1] not in ROUTING_DAEMONS:
                # The same route, whether a manager or a command made it.
                route = re.sub(
                    r" (proto \w+|scope \w+|src \S+|pref \w+|expires \S+|linkdown|dead)|\\", "", line
                )
                found[f"route {' '.join(route.split())}"] = (
                    origin[1] if origin and origin[1] == "kernel" else ""
                )
        for line in output("ip", family, "rule"):
            found[f"rule {' '.join(line.split())}{' (IPv6)' if family == '-6' else ''}"] = ""
    for line in output("ip", "neighbour", "show", "nud", "permanent") + output(
        "ip", "neighbour", "show", "proxy"
    ):
        found[f"neighbour {' '.join(line.split())}"] = ""
    for line in output("tc", "qdisc", "show"):
        parts = re.match(r"qdisc (\S+) (\S+) (dev \S+ (?:root|parent \S+))(?: refcnt \d+)?(.*)", line)
        if parts and parts[2] != "0:":  # that handle is the kernel's own default
            found[f"qdisc {parts[1]} {parts[3]}"] = re.sub(r" direct_packets_stat \d+", "", parts[4]).strip()
    return found


def mounts() -> dict[str, str]:
    """Without the device, whose name may differ after a reboot. What an automounter brings is left out."""
    table = mount_table()
    automatic = tuple(f"{mount[1]}/" for mount in table if mount[3] == "autofs")
    found: dict[str, str] = {}
    for _, point, own, kind, system in table:
        if kind == "autofs" or not f"{point}/".startswith(automatic):
            options = {*own.split(","), *system.split(",")}
            shown = sorted(options & {"ro", "nosuid", "nodev", "noexec", "sync", "nobarrier"})
            sizes = [option for option in system.split(",") if option.startswith("size=") and kind == "tmpfs"]
            mount = " ".join([kind, *shown, *sizes])
            found[point] = f"{mount} over {found[point]}" if point in found else mount
    return found


def kernel() -> dict[str, str]:
    found = {"hostname": os.uname().nodename}
    is_own = not os.path.exists("/proc/self/uid_map") or "4294967295" in read("/proc/self/uid_map")
    for folder, _, names in os.walk("/proc/sys"):
        for name in names:
            key = f"{folder}/{name}".removeprefix("/proc/sys/")
            if (is_own or key.startswith(NAMESPACED)) and not NO_SETTING.match(key):
                with suppress(OSError):
                    if os.stat(f"{folder}/{name}").st_mode & 0o600 == 0o600:
                        found[f"sysctl {key.replace('/', '.')}"] = " ".join(read(f"{folder}/{name}").split())
    if is_own:
        with suppress(OSError):
            found |= {f"swap {line.split()[0]}": "" for line in read("/proc/swaps").splitlines()[1:]}
        with suppress(OSError):
            for line in read("/proc/modules").splitlines():
                found[f"module {line.split()[0]}"] = "out of tree" if re.search(r"\(\w*O\w*\)$", line) else ""
    return found


def all_but_files() -> dict[str, object]:
    table = process_table()
    owners = listeners(table)
    return {
        "processes": processes(table),
        "limits": limits(table) | properties(),
        "units": units(),
        "ports": dict.fromkeys(owners, "listening"),
        "listeners": owners,
        "users": users(),
        "firewall": firewall(),
        "network": network(),
        "mounts": mounts(),
        "kernel": kernel(),
        "boot": {"id": read("/proc/sys/kernel/random/boot_id")},
    }


def main() -> None:
    gc.disable()
    options = json.load(sys.stdin)
    stream, out = zlib.compressobj(1), sys.stdout.buffer

    def send(value: object) -> None:
        out.write(stream.compress(json.dumps(value).encode() + b"\n") + stream.flush(zlib.Z_SYNC_FLUSH))
        out.flush()

    out.write(options["start"].encode())  # after whatever a login script prints
    first = {"time_ns": time.time_ns(), "programs": programs(options["programs"])}
    if options["programs_only"]:
        send(first)
        send({"finished": True, "unlisted": []})
        return
    files = Files(options)
    send(first | all_but_files())
    batch = []
    for row in files.rows():
        batch.append(row)
        if len(batch) == 500:
            send(batch)
            batch.clear()
    send(batch)
    unlisted = [[path, owner, size] for path, owner, _, size in files.alike.values() if size]
    send({"finished": files.finished, "unlisted": unlisted})


try:
    main()
except subprocess.TimeoutExpired as error:  # the node hangs; status 1 would mean a crash of ours
    sys.stderr.write(str(error))
    sys.exit(3)
