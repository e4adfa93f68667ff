"""The process that lives in a lab's namespace and serves its `Incident` on a Unix socket.

A request is one JSON line, {"call": NAME, "arguments": {...}}. The answer is any number of {"note": TEXT}
lines, then {"result": ...} or {"error": TEXT}.
"""

import json
import pickle
import socketserver
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from infrabench.grading import checker
from infrabench.lab import host
from infrabench.lab.lab import Lab

if TYPE_CHECKING:
    from infrabench.trial.incident import Incident

SOCKET = "supervisor.sock"
ORDERS = "orders.pickle"


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, lab: Lab) -> None:
        super().__init__(str(lab.private / SOCKET), _Call)
        self._lab = lab
        self._incident: Incident | None = None
        self._turn = threading.Lock()
        self._caller: _Call | None = None

    def serve(self, caller: "_Call", name: str, arguments: dict[str, Any]) -> object:
        if not self._turn.acquire(blocking=False):
            caller.send(note="waiting for the lab's previous command to end")
            self._turn.acquire()
        try:
            self._caller = caller
            if name.startswith("_"):
                raise AttributeError(name)
            return getattr(self._incident or self._create(), name)(**arguments)
        finally:
            self._turn.release()

    def _create(self) -> "Incident":
        from infrabench.lab.backends import BACKENDS
        from infrabench.trial.incident import Incident

        scenario, origin = pickle.loads((self._lab.folder / ORDERS).read_bytes())
        self._incident = Incident(self._lab, scenario, BACKENDS[self._lab.record.backend], origin, self._note)
        return self._incident

    def _note(self, text: str) -> None:
        if self._caller:
            self._caller.send(note=text)


class _Call(socketserver.StreamRequestHandler):
    server: _Server

    def handle(self) -> None:
        if not (line := self.rfile.readline()):
            return
        try:
            request = json.loads(line)
            self.send(result=self.server.serve(self, request["call"], request["arguments"]))
        except Exception as error:
            self.send(error=host.describe(error))
            with suppress(OSError):
                traceback.print_exc()

    def send(self, **message: object) -> None:
        with suppress(OSError):  # the caller has gone; the call still runs to its end
            self.wfile.write(json.dumps(message).encode() + b"\n")


def main() -> None:
    sys.dont_write_bytecode = True  # a stack's client may lie in the user's own folder
    lab = Lab(Path(sys.argv[1]))
    lab.supervise()
    checker.warm_up()
    _Server(lab).serve_forever()


if __name__ == "__main__":
    main()
