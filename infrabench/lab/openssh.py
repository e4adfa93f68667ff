"""The stock `ssh` client, pointed at a lab."""

from dataclasses import dataclass

from infrabench.core import pace
from infrabench.lab.inventory import Inventory


def options(key: str, known_hosts: str, slowness: float | None = None) -> list[str]:
    """With these options, ssh uses neither the user's configuration nor their keys or SSH agent."""
    slowness = slowness or pace.slowness()
    settings = {
        "IdentityFile": _quoted(key),
        "UserKnownHostsFile": _quoted(known_hosts),
        "GlobalKnownHostsFile": "/dev/null",
        "IdentitiesOnly": "yes",
        "IdentityAgent": "none",
        "BatchMode": "yes",
        "StrictHostKeyChecking": "yes",
        "KexAlgorithms": "^curve25519-sha256",  # the default takes a tenth of a second longer
        "ConnectTimeout": int(10 * slowness),
        "ServerAliveInterval": "5",
        "ServerAliveCountMax": int(6 * slowness),
        "LogLevel": "ERROR",
    }
    return ["-F", "/dev/null", *(f"-o{name}={value}" for name, value in settings.items())]


@dataclass(frozen=True)
class Access:
    """SSH access to a lab, for a process outside it."""

    inventory: Inventory
    slowness: float

    def ssh(self, node: str, *command: str, terminal: bool = False) -> list[str]:
        inventory, host = self.inventory, self.inventory.hosts[node]
        flags = [*options(inventory.key, inventory.known_hosts, self.slowness), "-t" if terminal else "-T"]
        return [*inventory.prefix, "ssh", *flags, f"-p{host.port}", "--", f"root@{host.address}", *command]


def _quoted(path: str) -> str:
    return '"' + path.replace("%", "%%") + '"'
