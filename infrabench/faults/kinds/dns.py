from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from infrabench.faults.fault import Fault, Target
from infrabench.faults.kinds.firewall import Firewall
from infrabench.faults.node_fault import FileFault, NodeFault, Restart
from infrabench.scenario.keys import matching
from infrabench.scenario.model import Node

_HostName = Annotated[str, matching(r"^[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?$")]
_Address = Annotated[str, matching(r"^([0-9]{1,3}\.){3}[0-9]{1,3}$")]


class Dns(Fault):
    """Breaks name resolution on the node."""

    cause: Literal["missing-record", "wrong-record", "blocked"] = Field(
        "missing-record", description="A record in /etc/hosts is gone or wrong, or port 53 is blocked."
    )
    name: _HostName | None = Field(None, description="The record's host name.")
    address: _Address | None = Field(None, description="The wrong record's address. Default: the node's.")
    restart: Restart = None
    spares_data = True

    def problems(self, node: Node) -> Iterator[tuple[str, str]]:
        if self.cause != "blocked" and not self.name:
            yield "name", "this cause breaks one record; add its name"

    @cached_property
    def _fault(self) -> NodeFault:
        if self.cause == "blocked":
            return _BlockedPort()
        return _BrokenRecord(
            name=self.name or "", is_wrong=self.cause == "wrong-record", address=self.address
        )

    def changes(self, target: Target) -> set[str]:
        return self._fault.changes(target)

    def uses(self, target: Target) -> set[str]:
        return self._fault.uses(target)

    def inject(self, target: Target) -> None:
        self._fault.inject(target)

    def is_active(self, target: Target) -> bool:
        return self._fault.is_active(target)

    def heal(self, target: Target) -> None:
        self._fault.heal(target)


class _BlockedPort(Firewall):
    def variables(self, target: Target) -> dict[str, str]:
        return {"OUTBOUND": "meta l4proto { tcp, udp } th dport 53"}


class _BrokenRecord(FileFault):
    name: str
    is_wrong: bool
    address: str | None

    def file(self, target: Target) -> str:
        return "/etc/hosts"

    def edit(self, content: bytes | None, target: Target) -> bytes:
        address = self.address or target.shell.host.address
        return with_record(self.name, address if self.is_wrong else None, content)


def with_record(name: str, address: str | None, hosts: bytes | None) -> bytes:
    """Return a hosts file in which `name` has this address, or no address."""
    lines, wanted = [], name.lower().encode()
    for line in (hosts or b"").splitlines():
        words = line.partition(b"#")[0].split()
        names = [word for word in words[1:] if word.lower() != wanted]
        if len(names) == len(words[1:]):
            lines.append(line)
        elif names:
            lines.append(b" ".join([words[0], *names]))
    if address:
        lines.append(f"{address} {name}".encode())
    elif lines == (hosts or b"").splitlines():
        raise ValueError(f"has no record of {name}; use the cause wrong-record or blocked")
    return b"\n".join(lines) + b"\n"
