"""How a task's lab differs from the default. Backends read this, so they need not know the task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

# The ports on a node's loopback through which our commands reach the controller: `telemetry` and `submit`
# use the first, and `request` and `suggest` the second.
COMMAND_PORT, REQUEST_PORT = 7700, 7701


@dataclass(frozen=True)
class TaskImage:
    """The lab's single node runs the task's container image. An empty value uses the image's default."""

    user: str
    workdir: str
    variables: Mapping[str, str]
    agent_uses_proxy: bool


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
    foreign_scripts: ForeignScripts | None = None
    allows_egress: bool = False
