"""Runs on a node, as a part of node_state.py: describes every file."""

import base64
import fcntl
import fnmatch
import glob
import hashlib
import os
import re
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # on a node, that source comes before this one
    from infrabench.lab.on_node.common import content_hash, mount_table, output, read

LARGEST_HASHED = 128 << 20
NOT_SEARCHED = ("/proc", "/sys", "/dev/pts", "/dev/.tools")
# A real host may mount these file systems. They are huge, or belong to another machine, or may hang.
FOREIGN = ("nfs", "nfs4", "cifs", "lustre", "gpfs", "beegfs", "autofs", "squashfs", "fuse", "proc", "sysfs")
# IN_MEMORY is searched only for privileged programs. The folders in ALSO are inside it, and fully compared.
IN_MEMORY = ("/dev", "/run")
ALSO = ("/dev/shm", "/run/systemd/system", "/run/systemd/network")
# How much detail is reported about a file.
COMPARED, IGNORED, ONLY_IF_PRIVILEGED = range(3)
# The limits on the new files that are listed: for each group of similar files, and in all.
MOST_ALIKE, MOST_NEW = 1000, 50_000
FS_IOC_GETFLAGS, FILE_FLAGS = 0x80086601, {"immutable": 0x10, "append-only": 0x20}
CONFIGURATION = ("/etc/", "/usr/local/", "/opt/", "/run/systemd/", "/usr/lib/systemd/")


def any_of(patterns: list[str]) -> "re.Pattern[str]":
    """The same as in core/patterns.py."""
    translated = "|".join(map(fnmatch.translate, patterns))
    return re.compile(re.sub(r"\\\+\\\((\[[^]]+\])\\\)", r"\1+", translated) or "(?!)")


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
    """Return a file's capabilities, access control list and flags, which `ls -l` does not show."""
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
    """Return checksums of the words outside a file's comments. The words themselves may be secret."""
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
        # A bit for the checksum of each path that earlier scans list. Without it, every file is listed.
        self.known = zlib.decompress(base64.b64decode(options["known"])) if options["known"] else b""
        self.deadline = time.monotonic() + options["seconds"]
        self.finished = False
        self.open_logs = open_logs()
        # What a group of new files shares -> an example path, the owner, their number, the unlisted bytes.
        self.alike: dict[tuple[object, ...], list[Any]] = {}
        self.new = 0
        # How many more files may get the slow checks in `inspect`.
        self.packaged, self.worded = 50, 2000

    def rows(self) -> Iterator[list[object]]:
        foreign = (mount[1] for mount in mount_table() if mount[3].partition(".")[0] in FOREIGN)
        outside = {*NOT_SEARCHED, *foreign}
        known, bits = self.known, len(self.known) * 8
        # Each entry has an open folder, the detail for its files, and the nearest folder that is not new.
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
                is_reported = detail != ONLY_IF_PRIVILEGED or is_privileged(path, status.st_mode)
                if is_reported and (not is_new or self.should_list(path, status, detail, anchor)):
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

    def should_list(self, path: str, status: os.stat_result, detail: int, anchor: str) -> bool:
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
                    self.inspect(path, status, is_fresh, more)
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

    def inspect(self, path: str, status: os.stat_result, is_fresh: bool, more: dict[str, object]) -> None:
        if is_fresh and self.packaged and is_privileged(path, status.st_mode):
            self.packaged -= 1
            more["packaged"] = is_as_packaged(path)
        is_setting = self.settings.match(path) or (is_fresh and path.startswith(CONFIGURATION))
        if is_setting and self.worded and status.st_size <= 1 << 17:
            self.worded -= not self.settings.match(path)
            more["words"] = words(path)
