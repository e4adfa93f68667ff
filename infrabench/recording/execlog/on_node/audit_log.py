"""Runs on a node, as a part of relay.py: follows the audit log of a Kubernetes API server."""

import glob
import hashlib
import json
import os
import re
import time
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO

AUDIT_LOG, POLICY = "/var/log/kubernetes/audit.log", "/etc/kubernetes/audit-policy.yaml"
# A request is the cluster's own only if its user and its program both say so. A person can borrow a login.
OWN_USER = re.compile(r"system:(apiserver|node:.*|kube-.*|serviceaccount:kube-system:.*)")
OWN_PROGRAM = re.compile(r"(kubelet|kube-(apiserver|controller-manager|scheduler|proxy)|coredns)/.*")
MOST_READ = 2 << 20


def policy_digest(root: str = "") -> str:
    """It is empty if there is no policy, as on a node without an API server."""
    with suppress(OSError), open(root + POLICY, "rb") as file:
        return hashlib.sha256(file.read(MOST_READ)).hexdigest()
    return ""


def is_turned_off(policy: str, proc: str = "/proc") -> bool:
    """Whether an API server runs that does not write to the log, or that has another policy."""
    for process in glob.glob(f"{proc}/[0-9]*") if policy else ():
        with suppress(OSError), open(f"{process}/cmdline", errors="replace") as file:
            program, *words = file.read().split("\0")
            flags = dict(re.findall(r" --([\w-]+)[= ]([^ -]\S*)", " ".join(["", *words])))
            if os.path.basename(program) != "kube-apiserver" or "etcd-servers" not in flags:
                continue
            root, folder = f"{process}/root", os.path.dirname(AUDIT_LOG)
            is_sound = (
                (flags.get("audit-log-path"), flags.get("audit-policy-file")) == (AUDIT_LOG, POLICY)
                and flags.get("audit-log-format", "json") == "json"
                and policy_digest(root) == policy
                and os.path.isdir(root + folder)
                and os.path.samefile(root + folder, folder)
            )
            if not is_sound and os.stat(root):  # it raises if the process has ended meanwhile
                return True
    return False


class AuditLog:
    def __init__(self, place: "list[int] | None", is_fresh: bool) -> None:
        """`place` is the inode and the offset that an earlier relay reached in this window."""
        self.file: BinaryIO | None = None
        self.place = place or [0, 0]
        # Without a place, the node was off when the window opened.
        self.since = 0 if place or is_fresh else time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        self.is_lost = False
        self._open()
        if self.file and is_fresh:
            self.place[1] = os.fstat(self.file.fileno()).st_size

    def _open(self) -> None:
        with suppress(OSError):
            self.file = open(AUDIT_LOG, "rb")  # noqa: SIM115
            inode = os.fstat(self.file.fileno()).st_ino
            self.place = self.place if inode == self.place[0] else [inode, 0]

    def take(self) -> list[dict[str, Any]]:
        """The new requests, each with its age. `is_lost` then says whether the log was emptied or removed."""
        self.is_lost = False
        if not self.file:
            self._open()
        if not self.file:
            return []
        status = os.fstat(self.file.fileno())
        self.is_lost = not status.st_nlink or status.st_size < self.place[1]
        offset = 0 if status.st_size < self.place[1] else self.place[1]
        data = os.pread(self.file.fileno(), MOST_READ, offset)
        data = data[: data.rfind(b"\n") + 1] or (data if len(data) == MOST_READ else b"")
        self.place[1] = offset + len(data)
        if not data and status.st_nlink:
            with suppress(OSError):
                if os.stat(AUDIT_LOG).st_ino != status.st_ino:  # it was rotated
                    self.file.close()
                    self.file = None
        return [event for event in map(self._of_a_client, data.splitlines()) if event]

    def _of_a_client(self, line: bytes) -> "dict[str, Any] | None":
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            event = json.loads(line)
            is_own = OWN_USER.fullmatch(event["user"]["username"]) and OWN_PROGRAM.match(
                event.get("userAgent", "")
            )
            moment = datetime.fromisoformat(
                event["requestReceivedTimestamp"].replace("Z", "+00:00")
            ).timestamp()
            if not is_own and moment >= self.since:
                return dict(event, age=time.time() - moment)
        return None
