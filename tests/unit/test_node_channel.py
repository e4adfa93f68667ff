"""Channels to an SSH server in this process, which loses its connections on request."""

import asyncio
import queue
import socket
import threading

import asyncssh
import pytest

from infrabench.core.wait import wait_until
from infrabench.lab import node_channel
from infrabench.lab.inventory import Host, Interface, Inventory
from infrabench.lab.node_channel import NodeChannel
from infrabench.lab.ssh import Shell


class Node:
    """Each command prints its own command line, and then echoes one line of input."""

    def __init__(self, folder):
        self.connections, self.ports = [], queue.Queue()
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        key = asyncssh.generate_private_key("ssh-ed25519")
        key.write_private_key(folder / "key")
        self.server = asyncio.run_coroutine_threadsafe(self.listen(key), self.loop).result()
        port = self.server.get_port()
        (folder / "known").write_bytes(f"[127.0.0.1]:{port} ".encode() + key.export_public_key())
        host = Host("node0", {"management": Interface("lo", "127.0.0.1", "")}, port=port)
        self.shell = Shell(Inventory({"node0": host}, str(folder / "key"), str(folder / "known")), "node0")

    async def listen(self, key):
        node = self

        class Server(asyncssh.SSHServer):
            def connection_made(self, connection):
                self.connection = connection
                node.connections.append(connection)

            async def server_requested(self, address, port):
                listener = await self.connection.forward_local_port(address, 0, address, port)
                node.ports.put(listener.get_port())
                return listener

        async def command(process):
            process.stdout.write(process.command + "\n")
            process.stdout.write(await process.stdin.readline())
            process.exit(0)

        return await asyncssh.listen(
            "127.0.0.1",
            port=0,
            server_factory=Server,
            server_host_keys=[key],
            authorized_client_keys=asyncssh.import_authorized_keys(key.export_public_key().decode()),
            process_factory=command,
        )

    def hang_up(self):
        self.loop.call_soon_threadsafe(self.connections[-1].abort)


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path)
    yield node
    node.loop.call_soon_threadsafe(node.server.close)


def reader(lines):
    def read(channel):
        for line in channel.makefile():
            lines.put(line.strip())

    return read


def test_a_program_starts_again_until_the_channel_is_closed(node):
    lines, commands = queue.Queue(), iter(["first", "second", "third"])
    channel = NodeChannel(node.shell, retry_s=0)
    channel.keep_running(lambda: next(commands), reader(lines))
    assert lines.get(timeout=30) == "exec first"
    node.hang_up()
    assert lines.get(timeout=30) == "exec second"
    channel.close()
    channel.finish(30)
    assert list(commands) == ["third"]


def test_an_unreachable_node_is_left_alone_and_finish_tries_once_more(node):
    lines, answers = queue.Queue(), iter([False, True, True])
    channel = NodeChannel(node.shell, retry_s=3600, reachable=lambda: next(answers))
    channel.keep_running(lambda: "last", lambda program: lines.put(program.makefile().readline()))
    assert channel.tried.wait(30) and not node.connections
    channel.finish(30)
    assert (lines.get_nowait(), list(answers)) == ("exec last\n", [True])


def test_a_forward_comes_back(node):
    channel = NodeChannel(node.shell, retry_s=0)
    channel.keep_forwarding(7, lambda client: client.sendall(client.recv(100).upper()))

    def ask(port):
        with socket.create_connection(("127.0.0.1", port), 30) as link:
            link.sendall(b"hello")
            return link.makefile("rb").read()

    for _ in range(2):
        port = node.ports.get(timeout=30)
        assert wait_until(lambda port=port: ask(port), 30, "no answer", tolerate=(OSError,)) == b"HELLO"
        node.hang_up()
    channel.close()


def test_a_silent_connection_is_replaced(node, monkeypatch):
    monkeypatch.setattr(node_channel, "_KEEPALIVE_S", 0.05)
    monkeypatch.setattr(node_channel, "_NO_ANSWER_S", 0.5)
    lines, channel = queue.Queue(), NodeChannel(node.shell, retry_s=0)
    channel.keep_running(lambda: "relay", reader(lines))
    assert lines.get(timeout=30) == "exec relay"
    node.connections[-1].data_received = lambda *_: None
    assert lines.get(timeout=30) == "exec relay"
    channel.close()
