from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from infrabench.faults.fault import Target
from infrabench.faults.node_fault import FileFault, Restart, read
from infrabench.scenario.keys import AbsolutePath
from infrabench.scenario.model import Node


class Certificate(FileFault):
    """Replaces a TLS certificate with a bad one for the same key."""

    path: AbsolutePath = Field(description="The absolute path of the PEM file.")
    cause: Literal["untrusted", "expired", "wrong-name"] = Field(
        "untrusted", description="What is wrong with it."
    )
    issuer_key: AbsolutePath | None = Field(
        None, description="The absolute path of the PEM key that signed it, on this node. Not for untrusted."
    )
    restart: Restart = None
    spares_data = True

    def problems(self, node: Node) -> Iterator[tuple[str, str]]:
        if self.cause != "untrusted" and not self.issuer_key:
            yield "issuer_key", "this cause keeps the certificate's issuer; add the path of its key"

    def edit(self, content: bytes | None, target: Target) -> bytes:
        from infrabench.faults import pem  # slow to import

        return pem.reissue(self.cause, read(target, self.issuer_key) if self.issuer_key else None, content)
