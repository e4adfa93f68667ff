"""Runs on a node, as a part of steps.py: writes journal entries with times in the past."""

import glob
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterable
from typing import Any

Entry = dict[str, Any]


def journal_folder() -> str:
    return os.path.dirname(glob.glob("/*/log/journal/*/system.journal")[-1])


def archive(entries: Iterable[Entry], boot_id: str) -> None:
    """Store entries as those of an earlier boot. Each has the key `time`, and journal fields."""
    folder, export = journal_folder(), bytearray()
    host = {"_BOOT_ID": boot_id, "_MACHINE_ID": os.path.basename(folder), "_HOSTNAME": socket.gethostname()}
    ordered = sorted(entries, key=lambda entry: entry["time"])
    # journalctl orders the entries of one boot by this clock, so it must agree between files.
    booted = (time.time() // 86400 - 70) * 86400
    for entry in ordered:
        moment = entry.pop("time")
        export += b"__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n" % (
            moment * 1e6,
            (moment - booted) * 1e6,
        )
        for name, value in (entry | host).items():
            export += f"{name}={' '.join(str(value).splitlines())}\n".encode()
        export += b"\n"
    if ordered:
        name = f"{folder}/system@{os.urandom(16).hex()}-{1:016x}-{int(booted * 1e6):016x}.journal"
        writer = ["/lib/systemd/systemd-journal-remote", "--compress=no", f"--output={name}", "-"]
        subprocess.run(writer, input=export, capture_output=True, check=True)
        subprocess.run(["fallocate", "--dig-holes", name], check=True)  # a container keeps it in memory
        shutil.chown(name, group="systemd-journal")


def rotate() -> list[str]:
    """Returns the archived files."""
    subprocess.run(["journalctl", "--rotate"], capture_output=True, check=True)
    return glob.glob(f"{journal_folder()}/*@*.journal")


def move_back(files: Iterable[str], age_s: float, boot_id: str) -> None:
    entries = []
    for file in files:
        listing = subprocess.run(["journalctl", f"--file={file}", "-o", "json", "--all"], capture_output=True)
        for fields in map(json.loads, listing.stdout.splitlines()):
            if fields.get("SYSLOG_IDENTIFIER") != "systemd-journald":
                kept = {
                    k: v
                    for k, v in fields.items()
                    if isinstance(v, str) and not k.startswith(("__", "_SOURCE"))
                }
                entries.append(kept | {"time": int(fields["__REALTIME_TIMESTAMP"]) / 1e6 - age_s})
        os.remove(file)
    archive(entries, boot_id)
