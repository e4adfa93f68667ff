"""The process that lives in a lab's namespace and serves its `LabRuntime`, or its `Rack`, on a Unix socket.

Its orders come on standard input, since they may hold a site's passwords: a pickle of a factory's import
path, and the arguments that follow the lab and the note.

A request is one JSON line, {"call": NAME, "arguments": {...}}. The answer is any number of {"note": TEXT}
lines, then {"result": ...} or {"error": TEXT}.
"""

import json
import pickle
import pkgutil
import socketserver
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from infrabench.core.errors import HostError
from infrabench.lab import host
from infrabench.lab.lab import Lab
from infrabench.lab.lab_secrets import LabSecrets

SOCKET = "supervisor.sock"
_OUT_OF_TURN = ("abort",)


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, lab: Lab, orders: bytes) -> None:
        super().__init__(str(lab.private / SOCKET), _Call)
        self._lab = lab
        self.secrets = LabSecrets(lab.folder)
        self._orders = orders
        self._subject: object = None
        self._turn = threading.Lock()
        self._caller: _Call | None = None

    def serve(self, caller: "_Call", name: str, arguments: dict[str, Any]) -> object:
        if name in _OUT_OF_TURN:
            return getattr(self._subject, name)(**arguments) if self._subject else None
        if not self._turn.acquire(blocking=False):
            caller.send(note="waiting for the lab's previous command to end")
            self._turn.acquire()
        try:
            self._caller = caller
            if name.startswith("_"):
                raise AttributeError(name)
            return getattr(self._subject or self._create(), name)(**arguments)
        finally:
            self._turn.release()

    def _create(self) -> object:
        orders, self._orders = self._orders, b""
        if not orders:
            raise HostError("the lab's nodes did not start")
        path, arguments = pickle.loads(orders)
        self._subject = pkgutil.resolve_name(path)(self._lab, self._note, *arguments)
        return self._subject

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
            self.wfile.write(self.server.secrets.mask(json.dumps(message)).encode() + b"\n")


def main() -> None:
    sys.dont_write_bytecode = True  # a stack's client may lie in the user's own folder
    lab = Lab(Path(sys.argv[1]))
    orders = sys.stdin.buffer.read()
    lab.supervise()
    _Server(lab, orders).serve_forever()


if __name__ == "__main__":
    main()
