"""The stock `ssh` client, pointed at a lab."""

from collections.abc import Sequence
from dataclasses import dataclass

from infrabench.lab.site import Site


def options(key: str, known_hosts: str) -> list[str]:
    """Nothing of the user's own configuration, keys or agent reaches a node."""
    settings = {
        "IdentityFile": _quoted(key),
        "UserKnownHostsFile": _quoted(known_hosts),
        "GlobalKnownHostsFile": "/dev/null",
        "IdentitiesOnly": "yes",
        "IdentityAgent": "none",
        "BatchMode": "yes",
        "StrictHostKeyChecking": "yes",
        "KexAlgorithms": "^curve25519-sha256",  # the default takes a tenth of a second longer
        "ConnectTimeout": "10",
        "ServerAliveInterval": "5",
        "ServerAliveCountMax": "6",
        "LogLevel": "ERROR",
    }
    return ["-F", "/dev/null", *(f"-o{name}={value}" for name, value in settings.items())]


@dataclass(frozen=True)
class Access:
    """A way into a lab for a process outside it."""

    prefix: Sequence[str]
    site: Site

    def ssh(self, node: str, *command: str, terminal: bool = False) -> list[str]:
        flags = [*options(self.site.key, self.site.known_hosts), "-t" if terminal else "-T"]
        return [*self.prefix, "ssh", *flags, "--", f"root@{self.site.hosts[node].address}", *command]


def _quoted(path: str) -> str:
    return '"' + path.replace("%", "%%") + '"'
