"""A sealed lab's networks: bridges in a namespace that has no link to any other."""

from collections.abc import Iterable, Sequence

from infrabench.lab import host as controller
from infrabench.lab.journal import NAMESPACES
from infrabench.lab.lab import Lab
from infrabench.lab.site import Host, Interface
from infrabench.scenario.model import Node

# Every lab has the same addresses. Only the entry node is on the BMC network.
NETWORKS = ("management", "cluster", "bmc")
PREFIX = 24
_CONTROLLER = 254


def plan(nodes: Sequence[Node]) -> dict[str, Host]:
    return {
        node.name: Host(
            node.name,
            {network: _interface(network, at + 1) for network in (NETWORKS if at == 0 else NETWORKS[:2])},
            node.groups,
        )
        for at, node in enumerate(nodes)
    }


def inside(lab: Lab) -> list[str]:
    """The prefix that runs a command in the lab's namespace."""
    return ["nsenter", f"--net={NAMESPACES / lab.name}", "--"]


def seal(lab: Lab, hosts: Iterable[Host]) -> None:
    lab.journal.record("namespace", lab.name)
    lab.run(["ip", "netns", "add", lab.name])
    # A new namespace inherits forwarding from the host, which would join the three networks.
    lab.run([*inside(lab), "sysctl", "-qw", "net.ipv4.conf.all.forwarding=0"])
    commands = ["link set lo up"]
    for network in NETWORKS:
        own = _interface(network, _CONTROLLER)
        commands += [
            # Unpinned, a bridge's MAC changes as ports come and go, and stale ARP entries stall every node.
            f"link add {network} address {own.mac} type bridge",
            f"address add {own.address}/{PREFIX} dev {network}",
            f"link set {network} up",
        ]
    # ARP retries once a second, which would be added to every boot.
    commands += [
        f"neighbour add {host.address} lladdr {host.networks['management'].mac} dev management"
        for host in hosts
    ]
    _ip(lab, commands)


def plug(lab: Lab, host: Host, pid: int) -> None:
    """Cable a container's namespace to the lab's bridges."""
    ports = {f"{host.name}-{nic.device}": (network, nic) for network, nic in host.networks.items()}
    # The kernel frees the previous boot's ends in its own time.
    _ip(lab, [f"link delete {port}" for port in ports], check=False)
    _ip(
        lab,
        [
            f"link add {port} up master {network} type veth peer {nic.device} address {nic.mac} netns {pid}"
            for port, (network, nic) in ports.items()
        ],
    )


def _interface(network: str, number: int) -> Interface:
    index = NETWORKS.index(network)
    return Interface(f"eth{index}", f"10.10.{index}.{number}", f"02:00:0a:0a:{index:02x}:{number:02x}")


def _ip(lab: Lab, commands: list[str], check: bool = True) -> None:
    argv = [*inside(lab), "ip", *(() if check else ("-force",)), "-batch", "-"]
    controller.run(argv, env=lab.environment(), stdin="\n".join(commands) + "\n", check=check)
