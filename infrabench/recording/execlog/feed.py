"""Receives one node's recorded lines during one window. A period that may be incomplete becomes a gap."""

import json
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import paramiko

from infrabench.core import pace
from infrabench.core.errors import NodeError
from infrabench.lab.node_channel import NodeChannel
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import CONNECTION_ERRORS, Shell
from infrabench.recording.execlog import audit_events, spool
from infrabench.results.actions import ActionLog, ApiRequest, FileEvent, Gap, Program, Signal

_RELAY = Path(__file__).with_name("on_node") / "relay.py"
_HEARTBEAT_S = 1
_SILENCE_S = 4
_LONGEST_REPORT = 4 << 20
MOST_BYTES = 12 << 20
_MOST_GAPS = 200
_RESUMED = ("pid", "inode", "offset", "stamps", "audit", "policy")
_PARSE_ERRORS = (ValueError, TypeError, KeyError, AttributeError, RecursionError)


class Feed:
    def __init__(self, shell: Shell, is_on: Callable[[], bool], actions: ActionLog) -> None:
        self.node = shell.name
        # The boot id in the node's most recent report.
        self.boot = ""
        # Whether the `handover` command has written its file.
        self.has_handover = False
        self._node_channel = NodeChannel(
            shell, retry_s=0.2 * pace.slowness(), reachable=lambda: self._is_fresh() or shell.listens()
        )
        # Set at the first report, or when the first attempt has failed.
        self.tried = self._node_channel.tried
        self.failure: OSError | None = None
        self._shell = shell
        self._is_on = is_on
        self._actions = actions
        self._slowness = pace.slowness()
        self._resume: dict[str, object] = {}
        self._was_off = not is_on()
        self._complete_until = time.time()
        self._gap: Gap | None = None
        self._gaps = 0
        self._bytes = 0
        # File events have a separate limit, so that unpacking an archive does not stop the log of programs.
        self._file_bytes = 0
        # So do the API requests that no rule reads.
        self._read_bytes = 0
        self._killed = False
        self._channel: paramiko.Channel | None = None
        self._ending = threading.Event()
        self._done = False
        self._lock = threading.RLock()
        self._node_channel.keep_running(self._relay, self._follow)

    def stop(self) -> None:
        self._ending.set()
        self._request_stop()
        self._node_channel.finish(2 * _SILENCE_S * self._slowness)
        with self._lock:
            if not self._done and not (self._was_off and not self._is_on()):
                self._extend_gap(time.time(), "other", "it did not answer")
            self._close_gap()
            self._done = True
        self._node_channel.close()

    def _request_stop(self) -> None:
        with suppress(*CONNECTION_ERRORS):
            if self._channel:
                self._channel.sendall(b"\n")

    def _is_fresh(self) -> bool:
        """Whether this is the first attempt, on a node that is on."""
        return not self._was_off and not self.tried.is_set()

    def _relay(self) -> NodeScript:
        options = {"boot": self.boot, **self._resume, "fresh": self._is_fresh()}
        stdin = json.dumps(options | {"beat_s": _HEARTBEAT_S * self._slowness}).encode() + b"\n"
        script = NodeScript.python(_RELAY, stdin, include=[_RELAY.with_name("audit_log.py")])
        return script.titled("execlog-relay", "the command recorder, leave it running")

    def _follow(self, channel: paramiko.Channel) -> None:
        self._channel = None
        channel.settimeout(_SILENCE_S * self._slowness)
        for report in _reports(channel):
            with self._lock, suppress(*_PARSE_ERRORS):
                if not self._done:
                    self._take_report(report)
            if self._done:
                self._node_channel.close()
                return
            if self._channel is None:  # earlier input would be read and lost with the options
                self._channel = channel
                self.tried.set()
                if self._ending.is_set():
                    self._request_stop()
        # If the connection outlived the relay, the relay was killed: the network and sshd are fine.
        self._killed = self._channel is not None and channel.get_transport().is_active()

    def _take_report(self, report: Mapping[str, Any]) -> None:
        now, uptime = time.time(), float(report["now"])
        if not math.isfinite(uptime):
            return
        if "pid" in report:
            self._take_hello(report, now)
        self._resume |= {key: report[key] for key in _RESUMED if key in report}
        self.has_handover |= bool(report.get("handover"))
        for line in report.get("lines", ()):
            if self._bytes > MOST_BYTES:
                break
            with suppress(*_PARSE_ERRORS):
                entry = spool.parse(self.node, line, now=now, uptime=uptime, bare=self._shell.host.bare)
                self._keep(entry, len(line) + 100)
        for event in report.get("requests", ()):
            with suppress(*_PARSE_ERRORS):
                if request := audit_events.parse(self.node, event, now):
                    self._keep(request, len(str(request)))
        if "lost" in report:
            self._extend_gap(now, "stopped", str(report["lost"])[:100])
        elif "doubt" in report:
            self._extend_gap(now, "other", str(report["doubt"])[:100])
        elif self._bytes > MOST_BYTES:
            self._extend_gap(now, "other", f"its record passed {MOST_BYTES >> 20} MB")
        elif self._file_bytes > MOST_BYTES:
            self._extend_gap(now, "other", f"its record of files passed {MOST_BYTES >> 20} MB")
        elif "sound" in report:
            self._close_gap()
            self._complete_until = now
        self._done = bool(report.get("last"))

    def _keep(self, entry: Program | FileEvent | Signal | ApiRequest, size: int) -> None:
        if isinstance(entry, FileEvent):
            total = self._file_bytes = self._file_bytes + size
        elif isinstance(entry, ApiRequest) and (entry.by_workload or not entry.changes_something):
            total = self._read_bytes = self._read_bytes + size
        else:
            total = self._bytes = self._bytes + size
        if total <= MOST_BYTES:
            self._write(entry)

    def _take_hello(self, report: Mapping[str, Any], now: float) -> None:
        boot, from_boot = str(report["boot"])[:40], bool(report["from_boot"])
        if boot == self.boot:
            fate = report.get("predecessor")
            if fate == "suspended" or (fate == "gone" and self._killed):
                how = "suspended" if fate == "suspended" else "killed"
                self._write_gap(
                    Gap(self.node, now, now, "stopped", f"its relay was {how}, and has been restarted")
                )
        elif self.boot:
            self._extend_gap(now, "reboot", "it rebooted")
            self._close_gap()
        elif self.tried.is_set() and not (self._was_off and from_boot):
            self._extend_gap(now, "other", "it did not answer")
        self.boot, self._was_off, self._killed = boot, False, False

    def _extend_gap(self, until: float, cause: Any, reason: str) -> None:
        if self._gap and (self._gap.cause, self._gap.reason) != (cause, reason):
            self._close_gap()
        started = self._gap.started if self._gap else self._complete_until
        self._gap = Gap(self.node, started, max(until, started), cause, reason)

    def _close_gap(self) -> None:
        if self._gap:
            self._write_gap(self._gap)
            self._complete_until, self._gap = self._gap.ended, None

    def _write_gap(self, gap: Gap) -> None:
        self._gaps += 1
        if self._gaps <= _MOST_GAPS:
            self._write(gap)
        else:
            self._bytes = MOST_BYTES + 1  # record a single gap from here to the end
            if self._ending.is_set():
                self._write(gap)

    def _write(self, entry: Program | FileEvent | Signal | ApiRequest | Gap) -> None:
        try:
            self._actions.add(entry)
        except OSError as error:
            self.failure = error


def _reports(channel: paramiko.Channel) -> Iterator[Mapping[str, Any]]:
    pending = b""
    while block := channel.recv(1 << 20):
        *lines, pending = (pending + block).split(b"\n")
        if len(pending) > _LONGEST_REPORT:
            raise NodeError("its recorder answered nonsense")
        for line in lines:
            with suppress(*_PARSE_ERRORS):  # skip whatever a login script prints
                yield dict(json.loads(line))
