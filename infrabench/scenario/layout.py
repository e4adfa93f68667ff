"""How a task's lab differs from the default. Backends read this, so they need not know the task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

# The ports on a node's loopback through which our commands reach the controller: `telemetry`, `submit`
# and `next-step` use the first, and `request` and `suggest` the second.
COMMAND_PORT, REQUEST_PORT = 7700, 7701


@dataclass(frozen=True)
class Mount:
    target: str
    # Containers that name the same volume share it. Without one, this is a tmpfs.
    volume: str = ""
    # The folder that the volume starts as a copy of. Without one, it starts with an image's files.
    folder: Path | None = None
    subpath: str = "."
    is_read_only: bool = False
    # Each image that mounts a volume without a `folder`, by its key, and the place where it does.
    users: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class TaskImage:
    """How a container runs a task's image. An empty value or None uses the image's default."""

    # The agent's user.
    user: str = ""
    workdir: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    # Whether the agent, or a sidecar's process, is told of the lab's proxy.
    uses_proxy: bool = False
    # The rest is for Compose. A sidecar runs its image's command, and no agent logs in to it.
    is_sidecar: bool = False
    hostname: str = ""
    # Its number, from 1, and the host names of each number. A number decides a container's address.
    number: int = 1
    peers: tuple[tuple[str, ...], ...] = ()
    entrypoint: tuple[str, ...] | None = None
    command: tuple[str, ...] | None = None
    process_user: str = ""
    restart: str = "no"
    # Whether its process waits until the task's runner starts it.
    waits: bool = False
    mounts: tuple[Mount, ...] = ()

    @property
    def peer_names(self) -> list[str]:
        return [name for names in self.peers for name in names]


@dataclass(frozen=True)
class ForeignScripts:
    """A third party's scripts will run on the nodes as root. Real hosts must allow that."""

    # The hosts outside the lab that the scripts log in to.
    logins: tuple[str, ...]
    # The phases in which the task limits what the nodes may reach.
    limited_phases: tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    # What the task calls such a lab, such as "vm-cluster".
    name: str | None = None
    # Node -> the number, from 1, that its addresses are made from. The default is its position.
    numbers: Mapping[str, int] = field(default_factory=dict)
    # A CIDR. With one, each node has a single NIC.
    subnet: str | None = None
    # In the order of the networks: management, cluster, BMC.
    nic_names: tuple[str, ...] = ()
    # Node -> further host names.
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # A user and password for the simulated BMCs, where the brief states them.
    bmc_login: tuple[str, str] | None = None
    cloud_image: Path | None = None
    prefers_vms: bool = False
    task_image: TaskImage | None = None
    # The memory of the containers that run beside the nodes.
    more_memory_mb: int = 0
    foreign_scripts: ForeignScripts | None = None
    allows_egress: bool = False
