"""The settings that a task package has in addition to those of a scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from infrabench.lab.egress.rules import ANY_HOST
from infrabench.scenario.layout import ForeignScripts, Layout, TaskImage
from infrabench.scenario.model import Node, Scenario
from infrabench.scenario.options import PackageOptions
from infrabench.tasks.package.weights import Weights

TYPES = ("docker", "vm", "vm-cluster", "cloudlab")
# As TO in `--image FROM=TO`, this word selects infrabench's Debian image.
BASE = "base"
# The Compose service in which the agent works.
MAIN = "main"

REWARD, REWARD_AFTER_REBOOT = "reward", "reward_after_reboot"

# The NICs of the management network, the cluster network, and the entry node's BMC network.
_CLOUDLAB_NICS = ("enp1s0f0", "enp6s0f1", "enp1s0f1")
CLOUDLAB_NETWORK = "10.10.1.0/24"
# The briefs of older cloudlab tasks state this login. It works only on simulated BMCs.
_CLOUDLAB_LOGIN = ("elabman", "Test1234")
# Newer tasks read the trial's own login from this file, on the entry node.
IPMI_CREDENTIALS = "/etc/syscraft/ipmi-credentials.env"


@dataclass(frozen=True)
class PackageScript:
    """How one of the package's scripts is run."""

    path: Path
    seconds: float
    # Empty means the node's default user.
    user: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    # The folders that go to the node with it. A file in a later folder replaces one in an earlier folder.
    folders: tuple[Path, ...] = ()
    interpreter: tuple[str, ...] = ("bash",)


@dataclass(frozen=True)
class Healthcheck:
    argv: tuple[str, ...]
    timeout_s: float
    deadline_s: float


@dataclass(frozen=True)
class Build:
    """How a container's image is made."""

    context: Path | None
    # The text after the user's image substitutions.
    dockerfile: str
    seconds: float
    # Its name in messages, such as "environment/Dockerfile".
    source: str
    # The Dockerfile was saved with a BOM or CRLF.
    damaged: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Container:
    """A container of a `docker` task: the agent's, a Compose sidecar or a verifier's."""

    node: Node
    build: Build
    settings: TaskImage
    # None stands for the image's HEALTHCHECK. One without `argv` is turned off.
    healthcheck: Healthcheck | None = None
    # Service -> Compose's condition, such as "service_healthy".
    depends_on: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Artifact:
    """A file or folder that is copied out of a container before the verifier runs."""

    source: str
    service: str = MAIN
    exclude: tuple[str, ...] = ()


@dataclass(frozen=True)
class CollectCommand:
    """A command that runs in a container before the artifacts are copied."""

    command: str
    service: str
    seconds: float
    user: str


@dataclass(frozen=True)
class Step:
    """A brief with its verifier. A task without `[[steps]]` has one step, with no name."""

    name: str
    brief: str
    agent_s: float
    verifier: PackageScript
    solution: Path | None
    # None if the verifier runs on the entry node.
    verifier_container: Container | None = None
    collect: tuple[CollectCommand, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    # A folder whose files are put in the working directory when the step begins.
    files: Path | None = None
    healthcheck: Healthcheck | None = None
    # Reward -> the least value with which the task goes on. "" stands for the score.
    min_rewards: Mapping[str, float] = field(default_factory=dict)

    @property
    def verifier_image(self) -> str:
        return f"verifier of {self.name or 'the task'}"


@dataclass(frozen=True)
class Package:
    type: str
    package_options: PackageOptions
    steps: tuple[Step, ...]
    # Whether the last step's reward is the task's. Otherwise it is the mean of the steps.
    last_step_counts: bool
    weights: Weights | None
    # The verifier may write several rewards, and none that is known to be the score.
    has_named_rewards: bool
    setup: PackageScript | None
    bootstrap: PackageScript | None
    settle_s: float
    healthcheck: Healthcheck | None
    # A `docker` task's containers, by their Compose service. Each comes after those that it depends on.
    services: Mapping[str, Container]
    # A folder whose files are put in the working directory of a prebuilt image.
    workdir_files: Path | None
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
    reads_ipmi_credentials: bool
    # Phase ("environment", "agent", "verifier") -> the hosts that the task lets it reach.
    wants: Mapping[str, tuple[str, ...]]
    verifier_downloads: bool
    step_setup_downloads: bool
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
    def main(self) -> Container | None:
        return self.services.get(MAIN)

    @property
    def containers(self) -> Mapping[str, Container]:
        """Every container, by the key of its image in `BootSource.task_images`."""
        verifiers = {s.verifier_image: s.verifier_container for s in self.steps if s.verifier_container}
        return {**self.services, **verifiers}

    @property
    def is_multi_step(self) -> bool:
        return bool(self.steps[0].name)

    @property
    def test_folders(self) -> list[Path]:
        return list(dict.fromkeys(folder for step in self.steps for folder in step.verifier.folders))

    @property
    def may_leave(self) -> bool:
        return any(map(self.uses_proxy, self.wants))

    def uses_proxy(self, phase: str) -> bool:
        return bool(self.package_options.allow_egress and self.wants[phase])

    def layout(self) -> Layout:
        limited = tuple(phase for phase, hosts in self.wants.items() if hosts != (ANY_HOST,))
        has_known_login = self.type == "cloudlab" and not self.reads_ipmi_credentials
        sidecars_mb = sum(own.node.memory_mb for name, own in self.services.items() if name != MAIN)
        verifiers_mb = [s.verifier_container.node.memory_mb for s in self.steps if s.verifier_container]
        return Layout(
            name=self.type,
            numbers=self.numbers,
            subnet=self.network,
            nic_names=() if self.network else _CLOUDLAB_NICS,
            aliases={node: (alias,) for node, alias in self.aliases.items()},
            bmc_login=_CLOUDLAB_LOGIN if has_known_login else None,
            cloud_image=self.cloud_image,
            prefers_vms=self.type.startswith("vm"),
            task_image=self.main.settings if self.main else None,
            more_memory_mb=sidecars_mb + max(verifiers_mb, default=0),
            foreign_scripts=ForeignScripts(self.foreign_hosts, limited),
            allows_egress=self.may_leave,
        )
