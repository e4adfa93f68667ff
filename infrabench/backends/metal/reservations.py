"""What a lab has borrowed, written down so that another process can give it back. It holds no secret."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from infrabench.backends.metal.variables import Source
from infrabench.core.files import write_json
from infrabench.lab.lab import Lab

FOLDER = "hosts"


@dataclass(frozen=True)
class ReservedHost:
    """Enough to notice that the inventory has come to mean another machine or disk."""

    name: str
    address: str
    bmc_address: str
    disks: list[str]


@dataclass(frozen=True)
class Reservation:
    lab: Lab
    source: Source
    # By node.
    hosts: Mapping[str, ReservedHost]

    @property
    def folder(self) -> Path:
        return self.lab.folder / FOLDER

    def save(self) -> None:
        self.folder.mkdir()
        hosts = {node: asdict(host) for node, host in self.hosts.items()}
        write_json(self.folder / "loan.json", {"source": asdict(self.source), "hosts": hosts})
        self.lab.journal.record("hosts", self.folder)

    @classmethod
    def read(cls, folder: Path) -> "Reservation":
        data = json.loads((folder / "loan.json").read_text())
        hosts = {node: ReservedHost(**host) for node, host in data["hosts"].items()}
        return cls(Lab(folder.parent), Source(**data["source"]), hosts)

    def mark(self, node: str, stage: str) -> None:
        write_json(self.folder / f"{node}.{stage}", True)

    def has_mark(self, node: str, stage: str) -> bool:
        return (self.folder / f"{node}.{stage}").exists()
