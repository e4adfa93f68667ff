"""How to reach a lab's nodes, whichever backend they come from."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from infrabench.core.files import write_json


@dataclass(frozen=True)
class Interface:
    device: str
    address: str
    mac: str


@dataclass(frozen=True)
class Host:
    name: str
    # By logical network: management, cluster, bmc.
    networks: Mapping[str, Interface]
    groups: tuple[str, ...] = ()
    # The scenario's name for each disk, and its device.
    disks: Mapping[str, str] = field(default_factory=dict)
    # Where the agent finds its BMC.
    bmc: str = ""
    port: int = 22

    @property
    def address(self) -> str:
        return self.networks["management"].address


@dataclass(frozen=True)
class Site:
    hosts: Mapping[str, Host]
    key: str
    known_hosts: str
    # Runs a command where the nodes' addresses lead to them.
    prefix: tuple[str, ...] = ()

    @property
    def entry(self) -> str:
        return next(iter(self.hosts))

    def save(self, folder: Path) -> None:
        write_json(folder / "site.json", asdict(self))

    @classmethod
    def read(cls, folder: Path) -> "Site":
        data = json.loads((folder / "site.json").read_text())
        for name, host in data["hosts"].items():
            networks = {network: Interface(**nic) for network, nic in host["networks"].items()}
            data["hosts"][name] = Host(**host | {"networks": networks, "groups": tuple(host["groups"])})
        return cls(**data | {"prefix": tuple(data["prefix"])})
