"""A latent fault: a service that runs now, and will not serve after the next boot."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from infrabench.faults.fault import WHOLE_NODE, Target
from infrabench.faults.node_fault import BundledScript
from infrabench.scenario.keys import AbsolutePath, Text
from infrabench.scenario.model import Node

# The kernel refuses to reserve a port that it also hands out to clients.
_HIGHEST_RESERVED_PORT = 31999


class BootFailure(BundledScript):
    """Keeps a service from serving after the next boot."""

    unit: Text = Field(description="A service that multi-user.target starts.")
    cause: Literal["target", "firewall", "ports", "logs"] = Field("target", description="What stops it.")
    port: int | None = Field(None, ge=1, le=65535, description="Its port, for `firewall` and `ports`.")
    logs: AbsolutePath | None = Field(
        None, description="A folder without which it does not start, for `logs`."
    )
    script_name = "boot-failure"
    may_prevent_login = False

    def problems(self, node: Node) -> Iterator[tuple[str, str]]:
        if self.cause in ("firewall", "ports") and not self.port:
            yield "port", "this cause closes the service's port; add it"
        elif self.cause == "ports" and (self.port or 0) > _HIGHEST_RESERVED_PORT:
            yield "port", f"this cause works up to port {_HIGHEST_RESERVED_PORT}; choose another cause"
        elif self.cause == "logs" and not self.logs:
            yield "logs", "this cause moves the service's folder of logs; add it"

    def prevents_login(self) -> bool:
        return self.port == 22 or self.unit.removesuffix(".service") in ("ssh", "sshd")

    def needs(self, node: Node) -> set[str]:
        """The rules would replace a real host's own firewall."""
        return {"snapshots"} if self.cause == "firewall" else set()

    def changes(self, target: Target) -> set[str]:
        return {WHOLE_NODE}
