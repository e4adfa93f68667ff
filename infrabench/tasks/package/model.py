"""The settings that a task package has in addition to those of a scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from infrabench.lab.egress.rules import ANY_HOST
from infrabench.scenario.layout import ForeignScripts, Layout, TaskImage
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import PackageOptions

TYPES = ("docker", "vm", "vm-cluster", "cloudlab")
# As TO in `--image FROM=TO`, this word selects infrabench's Debian image.
BASE = "base"

REWARD, REWARD_AFTER_REBOOT = "reward", "reward_after_reboot"

# The NICs of the management network, the cluster network, and the entry node's BMC network.
_CLOUDLAB_NICS = ("enp1s0f0", "enp6s0f1", "enp1s0f1")
CLOUDLAB_NETWORK = "10.10.1.0/24"
# The briefs of cloudlab tasks state this login. It works only on simulated BMCs.
_CLOUDLAB_LOGIN = ("elabman", "Test1234")


@dataclass(frozen=True)
class Step:
    """How one of the package's scripts is run."""

    script: Path
    seconds: float
    # Empty means the node's default user.
    user: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Healthcheck:
    command: str
    timeout_s: float
    deadline_s: float


@dataclass(frozen=True)
class Container:
    """The only node of a `docker` task."""

    context: Path | None
    # The text after the user's image substitutions.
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
    # The agent's user, if the task names one.
    user: str
    workdir: str
    variables: Mapping[str, str]
    solution_variables: Mapping[str, str]
    # The CIDR of the network, if each node has only one NIC.
    network: str | None
    # Node -> its position in task.toml, counted from 1. The position decides its address.
    numbers: Mapping[str, int]
    # Node -> its host name in the lab of the package's author.
    aliases: Mapping[str, str]
    # Phase ("environment", "agent", "verifier") -> the hosts that the task lets it reach.
    wants: Mapping[str, tuple[str, ...]]
    verifier_downloads: bool
    # Hosts outside the lab that the package's scripts log in to.
    foreign_hosts: tuple[str, ...]
    substitutions: tuple[str, ...]
    # These are printed before every lab starts, and stored in the result.
    notices: tuple[str, ...]
    # `scenario validate` prints these.
    warnings: tuple[str, ...]
    # The base images that the package names.
    images: tuple[str, ...] = ()

    @staticmethod
    def of(scenario: Scenario) -> "Package":
        assert isinstance(scenario.details, Package)
        return scenario.details

    @property
    def may_leave(self) -> bool:
        return any(map(self.uses_proxy, self.wants))

    def uses_proxy(self, phase: str) -> bool:
        return bool(self.package_options.allow_egress and self.wants[phase])

    def layout(self) -> Layout:
        image = TaskImage(self.user, self.workdir, self.variables, self.uses_proxy("agent"))
        limited = tuple(phase for phase, hosts in self.wants.items() if hosts != (ANY_HOST,))
        return Layout(
            name=self.type,
            numbers=self.numbers,
            subnet=self.network,
            nic_names=() if self.network else _CLOUDLAB_NICS,
            aliases={node: (alias,) for node, alias in self.aliases.items()},
            bmc_login=_CLOUDLAB_LOGIN if self.type == "cloudlab" else None,
            cloud_image=self.cloud_image,
            prefers_vms=self.type.startswith("vm"),
            task_image=image if self.container else None,
            foreign_scripts=ForeignScripts(self.foreign_hosts, limited),
            allows_egress=self.may_leave,
        )
