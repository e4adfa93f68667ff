"""What a task package has that our own scenarios do not."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

TYPES = ("docker", "vm", "vm-cluster", "cloudlab")
# In `--image FROM=TO`: our own Debian.
BASE = "base"
ANY_HOST = "*"

REWARD, REWARD_AFTER_REBOOT = "reward", "reward_after_reboot"

# Management, cluster, and the entry node's way to the BMCs.
CLOUDLAB_NICS = ("enp1s0f0", "enp6s0f1", "enp1s0f1")
CLOUDLAB_NETWORK = "10.10.1.0/24"
# The briefs of cloudlab tasks give it. It opens simulated BMCs only.
_CLOUDLAB_LOGIN = ("elabman", "Test1234")


@dataclass(frozen=True)
class PackageOptions:
    """The user's options for task packages. Our own scenarios take none."""

    images: Mapping[str, str] = field(default_factory=dict)
    stack: str | None = None
    max_memory_mb: int | None = None
    allow_egress: tuple[str, ...] = ()
    verify_after_reboot: bool = False
    settle_s: float | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "PackageOptions":
        known = {key: value for key, value in data.items() if key in cls.__dataclass_fields__}
        return replace(cls(**known), allow_egress=tuple(data.get("allow_egress", ())))


AS_WRITTEN = PackageOptions()


@dataclass(frozen=True)
class Step:
    """How one of the package's scripts is run."""

    script: Path
    seconds: float
    # Empty for the node's default.
    user: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Healthcheck:
    command: str
    timeout_s: float
    patience_s: float


@dataclass(frozen=True)
class Container:
    """A `docker` task's one node."""

    context: Path | None
    # With the user's substitutions made.
    dockerfile: str
    build_s: float
    # The Dockerfile was saved with a BOM or CRLF.
    damaged: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Package:
    type: str
    package_options: PackageOptions
    verifier: Step
    setup: Step | None
    bootstrap: Step | None
    settle_s: float
    healthcheck: Healthcheck | None
    container: Container | None
    cloud_image: Path | None
    # Of the agent, if the task names one.
    user: str
    workdir: str
    variables: Mapping[str, str]
    solution_variables: Mapping[str, str]
    # A CIDR, where each node has one NIC.
    network: str | None
    # Node -> its place in task.toml, from 1, which gives its address.
    numbers: Mapping[str, int]
    # Node -> the name of its machine in the author's own lab.
    aliases: Mapping[str, str]
    # Phase ("environment", "agent", "verifier") -> the hosts that the task lets it reach.
    wants: Mapping[str, tuple[str, ...]]
    verifier_downloads: bool
    # Hosts that its scripts log in to, and that are none of the lab's.
    foreign_hosts: tuple[str, ...]
    substitutions: tuple[str, ...]
    # Said before every lab, and kept in the result.
    notices: tuple[str, ...]
    # Said by `scenario validate`.
    warnings: tuple[str, ...]
    # The base images that it names.
    images: tuple[str, ...] = ()

    def aliases_of(self, node: str) -> tuple[str, ...]:
        return (self.aliases[node],) if node in self.aliases else ()

    @property
    def login(self) -> tuple[str, str] | None:
        """Of the BMCs."""
        return _CLOUDLAB_LOGIN if self.type == "cloudlab" else None

    @property
    def may_leave(self) -> bool:
        return bool(self.package_options.allow_egress) and any(self.wants.values())
