"""Labs of real hosts."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from infrabench.backends.metal import ansible_inventory, lease, preflight, provision, reservations, tunnel
from infrabench.backends.metal.ansible_inventory import Server
from infrabench.backends.metal.machine import MetalMachine, RelayedSwitch
from infrabench.backends.metal.relay import Relay
from infrabench.backends.metal.tunnel import Tunnel
from infrabench.backends.metal.variables import Source
from infrabench.core import pace
from infrabench.core.errors import HostError, InputError
from infrabench.core.wait import parallel_map
from infrabench.lab import network
from infrabench.lab.backend import BootSource
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.scheduling import Scheduling
from infrabench.lab.ssh import Shell
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario, Stack


class MetalCluster:
    def __init__(self, lab: Lab, servers: Mapping[str, Server], scenario: Scenario) -> None:
        prefix = tunnel.exit_prefix(lab)
        self.inventory = Inventory.read(lab.folder / reservations.FOLDER)
        self._tunnels = {}
        if prefix:
            self.inventory = replace(self.inventory, prefix=tuple(network.inside(lab)))
            self._tunnels = {
                node: Tunnel(lab, self.inventory.hosts[node], server.login.proxy(lab.private / "jump"))
                for node, server in servers.items()
            }
        servers = {node: server.reached_by(prefix) for node, server in servers.items()}
        self._renewals = ExitStack()
        self._renewals.enter_context(lease.renewed(servers.values(), lab.id))
        self.machines = {
            node: MetalMachine(server, Shell(self.inventory, node)) for node, server in servers.items()
        }
        self.bmcs = {node: server.power for node, server in servers.items()}
        switches = {node: RelayedSwitch(machine) for node, machine in self.machines.items()}
        self._relay = Relay(lab, self.inventory, switches, scenario.layout.bmc_login)
        self.bmc_password = self._relay.password

    def start(self) -> None:
        for node, node_tunnel in self._tunnels.items():
            node_tunnel.open([self.inventory.hosts[node].port])

    def attach(self, shells: Mapping[str, Shell]) -> None:
        parallel_map(lambda node: self._tunnels[node].open_services(shells[node]), self._tunnels)
        self._relay.start()

    def scheduling(self) -> Scheduling:
        return Scheduling()

    def revoke(self) -> None:
        self._relay.stop()

    def save(self, folder: Path, seconds: float) -> None:
        raise HostError("real hosts have no snapshots")


class MetalBackend:
    name = "metal"
    sealed = False
    hardware = None

    def __init__(self, source: Source, scenario: Scenario) -> None:
        """Refuse hosts that the scenario is not allowed to use, or that cannot run it."""
        self._source = source
        self._servers = ansible_inventory.assign(source, ansible_inventory.read(source), scenario)
        unready = [server.name for server in self._servers.values() if not server.reimage_playbook]
        if scenario.stack.is_ordinary and unready:
            raise InputError(
                f"{source.inventory}: {scenario.name} has an ordinary role or a site playbook, which nothing "
                f"can undo on {unready[0]}; give each host a reimage_playbook, or use another backend"
            )
        preflight.require_consent(source, self._servers, scenario.layout.foreign_scripts)
        jumps = {server.name: bool(server.login.proxy(Path())) for server in self._servers.values()}
        self._behind_jump_host = any(jumps.values())
        if self._behind_jump_host and (direct := [name for name in jumps if not jumps[name]]):
            raise InputError(
                f"{source.inventory}: {direct[0]} has no jump host, unlike the others; give it theirs"
            )
        preflight.require(source, self._servers, scenario, "")

    @property
    def slowness(self) -> float:
        return pace.slowness()

    def plan(self, scenario: Scenario) -> dict[str, list[str]]:
        plans = {}
        for node in scenario.nodes:
            server = self._servers[node.name]
            roles = ", ".join(role.name for role in scenario.stack.roles if node.name in role.nodes)
            faults = [spec.kind for spec in scenario.faults + scenario.backdrop if spec.node == node.name]
            effects = {
                "power-off": f"cut its power, through the BMC at {server.power.bmc.address}",
                "link-down": f"take {server.cluster_nic} down",
            }
            ending = "heal it and reset the roles"
            if server.reimage_playbook:
                ending = f"re-image it with {server.reimage_playbook}"
            plans[f"{server.name} ({server.login.address}) as {node.name}"] = [
                f"lease it, rename it {node.name}, and add root SSH keys for this lab",
                "install missing base packages, and a recorder of programs in /etc/ld.so.preload",
                "let only this lab's hosts and the controller connect, except to SSH",
                *([f"add the user {scenario.account.user}"] if scenario.account.is_restricted else []),
                *([f"install, reset (which deletes their data) and configure: {roles}"] if roles else []),
                *([f"run the playbook {site.name}"] if (site := scenario.stack.project.playbook) else []),
                *(f"overwrite {path}" for path in server.spare_disks[: len(node.disks)]),
                *(effects.get(kind, f"inject a {kind} fault") for kind in faults),
                *(
                    ["run the task's own scripts as root, whatever they do"]
                    if scenario.layout.foreign_scripts
                    else []
                ),
                "give the agent root and its power switch, then reboot it",
                f"{ending}; quarantine it unless it matches its baseline",
            ]
        return plans

    def image(self, stack: Stack, seconds: float, note: Note) -> None:
        return None

    def enclose(self, lab: Lab, scenario: Scenario, note: Note) -> list[str]:
        provision.reserve(lab, self._source, self._servers, scenario, note)
        hosts = Inventory.read(lab.folder / reservations.FOLDER).hosts
        return tunnel.enclose(lab, hosts) if self._behind_jump_host else []

    def create(self, lab: Lab, scenario: Scenario, boot_source: BootSource) -> MetalCluster:
        return MetalCluster(lab, self._servers, scenario)
