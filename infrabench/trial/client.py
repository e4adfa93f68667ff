"""A lab's supervisor, seen from the command that drives it."""

import json
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from infrabench.core import interrupt, pace, paths
from infrabench.core.errors import HostError
from infrabench.core.text import last_lines
from infrabench.core.wait import wait_until
from infrabench.lab.backend import Backend, BootSource
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.openssh import Access
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario
from infrabench.trial.supervisor import SOCKET


class SupervisorClient:
    def __init__(self, lab: Lab, note: Note) -> None:
        self.lab = lab
        self._note = note

    @classmethod
    def start(
        cls,
        lab: Lab,
        scenario: Scenario,
        backend: Backend,
        boot_source: BootSource,
        note: Note,
        outer: Sequence[str] = (),
    ) -> "SupervisorClient":
        prefix = [*outer, *backend.enclose(lab, scenario, note)]
        return cls.serve(
            lab, prefix, "infrabench.trial.launch:launch", (scenario, backend, boot_source), note
        )

    @classmethod
    def serve(
        cls, lab: Lab, prefix: Sequence[str], subject: str, arguments: Sequence[object], note: Note
    ) -> "SupervisorClient":
        """Start a supervisor that serves what the class or function `subject` returns."""
        variables = {
            "TMPDIR": str(lab.private),
            "INFRABENCH_HOME": str(paths.home()),
            pace.VARIABLE: str(lab.record.slowness),
        }
        with (lab.folder / "supervisor.log").open("ab") as log:
            process = subprocess.Popen(
                [*prefix, sys.executable, "-P", "-m", "infrabench.trial.supervisor", lab.folder],
                env=lab.environment() | variables,
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                umask=0o022,
            )
        orders = pickle.dumps((subject, arguments))
        threading.Thread(target=process.communicate, args=(orders,), daemon=True).start()  # leaves no zombie
        supervisor = cls(lab, note)

        def listening() -> bool:
            if process.returncode is not None:
                raise supervisor._died()
            supervisor._connect().close()
            return True

        seconds = 120 * lab.record.slowness
        wait_until(
            listening, seconds, "the lab's supervisor is not listening", every=0.01, tolerate=(OSError,)
        )
        return supervisor

    @property
    def access(self) -> Access:
        return Access(Inventory.read(self.lab.folder), self.lab.record.slowness)

    def call(self, method: str, /, **arguments: object) -> Any:
        """Run a method of the lab's `LabRuntime`. Each has deadlines of its own."""
        try:
            with self._connect() as link:
                link.sendall(_request(method, arguments))
                for message in _messages(link):
                    if "note" in message:
                        self._note(message["note"])
                    elif "error" in message:
                        raise HostError(message["error"])
                    else:
                        return message["result"]
        except (ConnectionError, FileNotFoundError):
            pass
        raise self._died()

    def post(self, method: str) -> None:
        """Queue a call behind the one that is running, and do not wait for either."""
        with suppress(OSError), self._connect() as link:
            link.sendall(_request(method, {}))

    def _connect(self) -> socket.socket:
        link = socket.socket(socket.AF_UNIX)
        try:
            link.connect(str(self.lab.private / SOCKET))
        except OSError:
            link.close()
            raise
        return link

    def _died(self) -> HostError:
        log = self.lab.folder / "supervisor.log"
        tail = last_lines(log.read_text(errors="replace")) if log.exists() else ""
        return HostError(f"the supervisor of lab {self.lab.id} has died{': ' + tail if tail else ''}")


def _request(method: str, arguments: dict[str, object]) -> bytes:
    return json.dumps({"call": method, "arguments": arguments}).encode() + b"\n"


def _messages(link: socket.socket) -> Iterator[dict[str, Any]]:
    link.settimeout(interrupt.POLL_S)
    pending = b""
    while True:
        interrupt.check()
        try:
            block = link.recv(65536)
        except TimeoutError:
            continue
        if not block:
            return
        *lines, pending = (pending + block).split(b"\n")
        yield from map(json.loads, lines)
