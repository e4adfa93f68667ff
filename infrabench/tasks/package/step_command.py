"""The command `next-step`, by which the agent of a multi-step task moves on."""

from collections.abc import Callable
from pathlib import Path

import paramiko

from infrabench.core.wait import wait_until
from infrabench.lab.inventory import Inventory
from infrabench.lab.node_channel import NodeChannel
from infrabench.lab.ssh import Shell
from infrabench.scenario.layout import COMMAND_PORT
from infrabench.tasks.package.agent_tools import NEXT_STEP

_CLIENT = Path(__file__).with_name("on_node") / NEXT_STEP


def install(inventory: Inventory, entry: Shell, answer: Callable[[str], tuple[int, str]]) -> None:
    """`answer` gets the command's argument, and returns its exit status and its output."""

    def serve(client: paramiko.Channel) -> None:
        client.settimeout(10)
        if word := client.makefile("rb").readline(20):
            status, text = answer(word.decode(errors="replace").strip())
            client.sendall(f"{status}\n{text.rstrip()}\n".encode(errors="replace"))

    NodeChannel(Shell(inventory, entry.name), retry_s=0.5).keep_forwarding(COMMAND_PORT, serve)
    client = _CLIENT.read_text().replace("{PORT}", str(COMMAND_PORT))
    entry.output(f"install -D -m 755 /dev/stdin /usr/local/bin/{NEXT_STEP}", stdin=client.encode())
    connect = f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{COMMAND_PORT}'"
    wait_until(lambda: not entry.run(connect).status, 30, f"{entry.name}: no port for `{NEXT_STEP}`")
