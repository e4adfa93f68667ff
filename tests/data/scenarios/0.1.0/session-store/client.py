import socket

from infrabench.workload.client import Store


class Client(Store):
    def write(self, node, key, value):
        self.ask(node, f"SET {key} {value}")

    def read(self, node, key):
        return self.ask(node, f"GET {key}")

    def ask(self, node, command):
        with socket.create_connection((self.addresses[node]["management"], 6379), timeout=3) as link:
            link.sendall(command.encode() + b"\r\n")
            replies = link.makefile()
            head = replies.readline().strip()
            if not head or head.startswith("-"):
                raise OSError(head or "no reply")
            if head == "$-1":
                return None
            return replies.read(int(head[1:])) if head.startswith("$") else head
