"""A port on the entry node's loopback, through which `telemetry` and `submit` reach the controller."""

import threading
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import paramiko

from infrabench.core.wait import wait_until
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.node_channel import NodeChannel
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.scenario.layout import COMMAND_PORT
from infrabench.tasks.diagnosis.agent_commands import AgentCommands

_ON_NODE = Path(__file__).with_name("on_node")
_LONGEST_REQUEST = 16_384
_MOST_AT_ONCE = 4


class CommandTunnel:
    def __init__(self, lab: Lab, inventory: Inventory, entry: Shell, commands: AgentCommands) -> None:
        self._lab = lab
        self._entry = entry
        self._channel = NodeChannel(Shell(inventory, entry.name), retry_s=0.5)
        self._commands = commands
        self._slots = threading.Semaphore(_MOST_AT_ONCE)

    def connect(self, commands: Sequence[str]) -> None:
        script, node = _ON_NODE / "install.sh", self._entry.name
        variables = {"COMMANDS": " ".join(commands)}
        undo = NodeScript.bash(script, "heal", variables=variables).source
        self._lab.journal.record("tool", f"{' and '.join(commands)} on {node}", node=node, undo=undo)
        variables["CLIENT"] = (_ON_NODE / "client.py").read_text().replace("{PORT}", str(COMMAND_PORT))
        self._channel.keep_forwarding(COMMAND_PORT, self._serve)
        NodeScript.bash(script, "inject", variables=variables).run(self._entry)
        self._await_port()

    def _await_port(self) -> None:
        wait_until(
            lambda: self._entry.output(f"ss -Hltn sport = :{COMMAND_PORT}").strip(),
            30 * self._lab.record.slowness,
            f"{self._entry.name}: sshd forwards no port for the agent's commands; set AllowTcpForwarding",
        )

    def answer(self, command: str, words: list[str]) -> tuple[int, str]:
        with self._slots:
            return self._commands.handle(command, words)

    def _serve(self, client: paramiko.Channel) -> None:
        _Request(client, ("127.0.0.1", 0), self)  # type: ignore[arg-type]  # a channel acts as a socket


class _Request(BaseHTTPRequestHandler):
    """The URL path is the command. The body holds its arguments, each followed by a NUL byte."""

    server: CommandTunnel  # type: ignore[assignment]
    timeout = 10

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")[:10]
        status, text = 2, f"the arguments may have {_LONGEST_REQUEST} bytes"
        if length.isdecimal() and int(length) <= _LONGEST_REQUEST:
            words = self.rfile.read(int(length)).decode(errors="replace").split("\0")[:-1]
            status, text = self.server.answer(self.path[1:40], words)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{status}\n{text}\n".encode(errors="replace"))

    def log_message(self, format: str, *args: object) -> None:
        pass
