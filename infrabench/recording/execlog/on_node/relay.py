"""Runs on a node: sends the spool's new lines, and tests at each heartbeat that programs are recorded.

The options are one line on stdin. More input requests a last heartbeat. Each report is a line of JSON.
"""

import json
import mmap
import os
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # on a node, that source comes before this one
    from infrabench.recording.execlog.on_node.audit_log import AuditLog, is_turned_off, policy_digest

SPOOL = "/run/execlog"
PARTS = ("/etc/ld.so.preload", "/usr/local/lib/libexeclog.so", "/etc/tmpfiles.d/execlog.conf")
HANDOVER = "/var/log/handover"
NAME = "execlog-relay"
BATCH = 256 << 10
KEPT = 2 << 20  # bytes kept before the offset, so that the next relay can resume
MOST_OPENED = 2000


def now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def read(path: str) -> str:
    with suppress(OSError), open(path, errors="replace") as file:
        return file.read()
    return ""


def stamps() -> list[int]:
    return [os.stat(path).st_ctime_ns if os.path.exists(path) else 0 for path in PARTS]


class Spool:
    def __init__(self) -> None:
        self.existed = os.path.isfile(SPOOL) and not os.path.islink(SPOOL)
        if not self.existed:
            with suppress(OSError):
                os.unlink(SPOOL)
        self.file = os.open(SPOOL, os.O_RDWR | os.O_CREAT)
        os.fchmod(self.file, 0o622)
        self.inode = os.fstat(self.file).st_ino
        self.offset = self.freed = 0

    def is_intact(self) -> bool:
        with suppress(OSError):
            status = os.lstat(SPOOL)
            return status.st_ino == self.inode and status.st_size >= self.offset
        return False

    def take(self) -> bytes:
        data = os.pread(self.file, BATCH, self.offset)
        data = data[: data.rfind(b"\n") + 1] or (data if len(data) == BATCH else b"")
        self.offset += len(data)
        if self.offset - self.freed > 2 * KEPT:  # the spool is in memory, so free the old part
            self.freed = (self.offset - KEPT) // mmap.PAGESIZE * mmap.PAGESIZE
            with suppress(OSError, ValueError), mmap.mmap(self.file, self.freed) as old:
                old.madvise(mmap.MADV_REMOVE)
        return data


class OpenedFiles:
    """Delays the line about a file that was opened for writing, until the file really changes."""

    def __init__(self) -> None:
        # (process id, path) -> (the file's ctime, the line).
        self.waiting: dict[tuple[str, str], tuple[str, str]] = {}

    def holds(self, line: str) -> bool:
        fields = line.split("\t")
        if len(fields) < 11 or fields[4] != "opened":
            return False
        path = re.sub(r"\\(.)", lambda match: {"t": "\t", "n": "\n"}.get(match[1], match[1]), fields[9])
        if self.has_changed(path, fields[-1]):
            return False
        if len(self.waiting) < MOST_OPENED:
            self.waiting.setdefault((fields[7], path), (fields[-1], line))
        return True

    def release(self) -> list[str]:
        lines = []
        for (pid, path), (ctime, line) in list(self.waiting.items()):
            has_ended = not os.path.exists(f"/proc/{pid}")
            if has_changed := self.has_changed(path, ctime):
                lines.append(line)
            if has_ended or has_changed:
                del self.waiting[pid, path]
        return lines

    @staticmethod
    def has_changed(path: str, ctime: str) -> bool:
        with suppress(OSError, ValueError):
            return os.stat(path).st_ctime_ns != int(ctime)
        return False


class Relay:
    def __init__(self, options: dict[str, Any]) -> None:
        self.boot = read("/proc/sys/kernel/random/boot_id").strip()
        self.canary = f"execlog-{os.urandom(6).hex()}"
        self.echoed = False
        self.opened = OpenedFiles()
        self.audit = AuditLog(options.get("audit"), options["fresh"])
        self.policy = options["policy"] if "policy" in options else policy_digest()
        if options["fresh"]:
            with suppress(OSError):
                os.unlink(SPOOL)
        self.spool = Spool()
        self.stamps = stamps()
        hello: dict[str, object] = {"from_boot": self.spool.existed, "pid": os.getpid()}
        if self.boot == options["boot"]:
            self.stamps = options["stamps"]
            hello |= {"predecessor": end_predecessor(options["pid"])}
            if self.spool.existed and self.spool.inode == options["inode"]:
                self.spool.offset = options["offset"]
            else:
                hello |= {"lost": "its spool was removed"}
        self.report(**hello)

    def report(self, **fields: object) -> None:
        state = {"boot": self.boot, "inode": self.spool.inode, "offset": self.spool.offset, "now": now()}
        with suppress(OSError):
            state["handover"] = os.path.getsize(HANDOVER) > 0
        state |= {"stamps": self.stamps, "audit": self.audit.place, "policy": self.policy}
        sys.stdout.write("\n" + json.dumps(state | fields) + "\n")
        sys.stdout.flush()

    def forward(self) -> None:
        """Send a limited number of batches, so that a flood of lines cannot delay the heartbeats."""
        for _ in range(64):
            if not self.spool.is_intact():
                os.close(self.spool.file)
                self.spool = Spool()
                self.report(lost="its spool was emptied or removed")
            if not (data := self.spool.take()):
                return
            lines = data.decode(errors="replace").split("\n")[:-1]
            others = [line for line in lines if not line.endswith(f"\t/bin/true\t/bin/true\t{self.canary}")]
            self.echoed |= len(others) < len(lines)
            if others := [line for line in others if not self.opened.holds(line)]:
                self.report(lines=others)

    def heartbeat(self, last: bool) -> None:
        self.echoed, before, self.stamps = False, self.stamps, stamps()
        with suppress(OSError):
            subprocess.run(["/bin/true", self.canary], stderr=subprocess.DEVNULL, check=False)
        self.forward()
        if written := self.opened.release():
            self.report(lines=written)
        if requests := self.audit.take():
            self.report(requests=requests)
        if self.audit.is_lost:
            self.report(lost="the API server's audit log was emptied or removed", last=last)
        elif is_turned_off(self.policy):
            self.report(lost="the API server's audit log was turned off, or its policy changed", last=last)
        elif not self.echoed and (PARTS[1] not in read(PARTS[0]) or not os.path.exists(PARTS[1])):
            self.report(lost="its library is no longer loaded", last=last)
        elif not self.echoed:
            self.report(doubt="a test program did not reach the spool", last=last)
        elif before != self.stamps:
            self.report(doubt="its files were changed", last=last)
        else:
            self.report(sound=True, last=last)


def end_predecessor(pid: int) -> str:
    """Kill the previous relay, and return its state: "gone", "suspended", "running" or "shutdown"."""
    status = read(f"/proc/{pid}/stat")
    if f"({NAME})" in status and ") Z " not in status:
        os.kill(pid, signal.SIGKILL)
        return "suspended" if ") T " in status else "running"
    with suppress(OSError):
        if b"stopping" in subprocess.run(["systemctl", "is-system-running"], capture_output=True).stdout:
            return "shutdown"
    return "gone"


def main() -> None:
    options = json.loads(sys.stdin.buffer.readline())
    relay, due = Relay(options), 0.0
    while True:
        relay.forward()
        if now() >= due:
            relay.heartbeat(last=False)
            due = now() + options["beat_s"]
        if select.select([0], [], [], options["beat_s"] / 50)[0]:
            if os.read(0, 1):
                relay.heartbeat(last=True)
                os.unlink(SPOOL)
            return


main()
