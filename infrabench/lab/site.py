"""How to reach a lab's nodes, whichever backend they come from."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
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

    @property
    def address(self) -> str:
        return self.networks["management"].address


@dataclass(frozen=True)
class Site:
    hosts: Mapping[str, Host]
    key: str
    known_hosts: str

    @property
    def entry(self) -> str:
        return next(iter(self.hosts))

    def save(self, folder: Path) -> None:
        write_json(folder / "site.json", asdict(self))

    @classmethod
    def read(cls, folder: Path) -> "Site":
        data = json.loads((folder / "site.json").read_text())
        data["hosts"] = {
            name: Host(name, {n: Interface(**i) for n, i in host["networks"].items()}, tuple(host["groups"]))
            for name, host in data["hosts"].items()
        }
        return cls(**data)
