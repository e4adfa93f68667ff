"""The line from the entry node to the desk: a port on the node's loopback, forwarded to a Unix socket."""

import socketserver
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from infrabench.core.wait import hold, wait_until
from infrabench.faults.fault import program
from infrabench.lab import openssh
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.runner import BASH
from infrabench.lab.ssh import Shell
from infrabench.scenario.model import COMMAND_PORT
from infrabench.tasks.diagnosis.agent_commands import AgentCommands

_ON_NODE = Path(__file__).with_name("on_node")
_LONGEST_REQUEST = 16_384
_MOST_AT_ONCE = 4


class CommandTunnel:
    def __init__(self, lab: Lab, inventory: Inventory, entry: Shell, commands: AgentCommands) -> None:
        self._lab = lab
        self._inventory = inventory
        self._entry = entry
        self._socket = lab.private / "desk.sock"
        self._server = _Server(self._socket, commands)

    def connect(self, commands: Sequence[str]) -> None:
        script, node = (_ON_NODE / "install.sh").read_text(), self._entry.name
        variables = {"COMMANDS": " ".join(commands)}
        undo = program(script, "heal", variables)
        self._lab.journal.record("tool", f"{' and '.join(commands)} on {node}", node=node, undo=undo)
        variables["CLIENT"] = (_ON_NODE / "client.py").read_text().replace("{PORT}", str(COMMAND_PORT))
        for work in (self._server.serve_forever, self._forward):
            threading.Thread(target=work, daemon=True).start()
        self._entry.output(BASH, stdin=program(script, "inject", variables).encode())
        self.await_line()

    def await_line(self) -> None:
        wait_until(
            lambda: self._entry.output(f"ss -Hltn sport = :{COMMAND_PORT}").strip(),
            30 * self._lab.record.slowness,
            f"{self._entry.name}: sshd forwards no port for the agent's commands; set AllowTcpForwarding",
        )

    def _forward(self) -> None:
        """Again after each reboot, and whenever the node's logins are ended."""
        inventory, host = self._inventory, self._entry.host
        argv = [
            *(
                "ssh",
                *openssh.options(inventory.key, inventory.known_hosts),
                "-NT",
                "-oExitOnForwardFailure=yes",
            ),
            *(f"-R127.0.0.1:{COMMAND_PORT}:{self._socket}", f"-p{host.port}", "--", f"root@{host.address}"),
        ]
        while True:
            subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
            hold(0.5)


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, path: Path, commands: AgentCommands) -> None:
        super().__init__(str(path), _Request)
        self.commands = commands
        self.places = threading.Semaphore(_MOST_AT_ONCE)


class _Request(BaseHTTPRequestHandler):
    """The path is the command, and the body its arguments, each ended by NUL."""

    server: _Server
    timeout = 10

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")[:10]
        status, text = 2, f"the arguments may have {_LONGEST_REQUEST} bytes"
        if length.isdecimal() and int(length) <= _LONGEST_REQUEST:
            words = self.rfile.read(int(length)).decode(errors="replace").split("\0")[:-1]
            with self.server.places:
                status, text = self.server.commands.handle(self.path[1:40], words)
        with suppress(OSError):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"{status}\n{text}\n".encode(errors="replace"))

    def log_message(self, format: str, *args: object) -> None:
        pass
