"""A sealed lab's networks: bridges in a namespace that has no link to any other."""

import socket
from collections.abc import Collection, Sequence
from dataclasses import replace
from ipaddress import IPv4Network

from infrabench.core.host_names import short_name
from infrabench.lab import host as controller
from infrabench.lab.inventory import Host, Interface
from infrabench.lab.journal import NAMESPACES
from infrabench.lab.lab import Lab
from infrabench.scenario.model import Node, Scenario

# Every lab has the same addresses. Only the entry node is on the BMC network.
NETWORKS = ("management", "cluster", "bmc")
_CONTROLLER = 254
_FIRST_BMC = 101
_DEVICES = ("eth0", "eth1", "eth2")
_LONGEST_NAME = 15
# A task may want port 22 for an sshd of its own.
_BARE_PORT = 1022


def plan(nodes: Sequence[Node], devices: Sequence[str] = _DEVICES) -> dict[str, Host]:
    """`devices` are the nodes' names for their NICs, in the order of the networks."""
    return {
        node.name: Host(
            node.name,
            {
                network: replace(_interface(network, at + 1), device=device)
                for network, device in zip(NETWORKS if at == 0 else NETWORKS[:2], devices, strict=False)
            },
            node.groups,
            {disk.name: f"/dev/disk/by-id/virtio-{disk.name}" for disk in node.disks},
            _interface("bmc", _FIRST_BMC + at).address,
            short_name=short_name(node.name, [other.name for other in nodes]),
        )
        for at, node in enumerate(nodes)
    }


def plan_for(scenario: Scenario, devices: Sequence[str] = _DEVICES) -> dict[str, Host]:
    """Plan the hosts with the NICs and addresses that the scenario's layout asks for."""
    layout = scenario.layout
    hosts = plan(scenario.nodes, layout.nic_names or devices)
    for name, number in layout.numbers.items():
        host = hosts[name]
        nics = {
            net: replace(_interface(net, number), device=nic.device) for net, nic in host.networks.items()
        }
        if layout.subnet:
            subnet = IPv4Network(layout.subnet)  # its first address is usually a router's
            only = replace(nics["management"], address=str(subnet[number + 1]), prefix=subnet.prefixlen)
            host = replace(host, networks={"management": only}, bmc=f"127.0.2.{number}")
        else:
            host = replace(host, networks=nics, bmc=_interface("bmc", _FIRST_BMC + number - 1).address)
        if layout.task_image:
            host = replace(host, bare=True, port=_BARE_PORT)
        hosts[name] = replace(host, aliases=layout.aliases.get(name, ()))
    return hosts


def beside(host: Host, name: str, number: int) -> Host:
    """Another host with one NIC, on the subnet of `host`."""
    nic = host.networks["management"]
    address = str(IPv4Network((nic.address, nic.prefix), strict=False)[number + 1])
    own = replace(nic, address=address, mac=_interface("management", number).mac)
    return replace(host, name=name, networks={"management": own}, bmc="", aliases=(), short_name="")


def connect_to_controller_only(lab: Lab, host: Host) -> None:
    """Take a running container off the bridge. The lab's namespace forwards nothing."""
    port = port_of(host, "management")
    _ip(lab, [f"link set {port} nomaster", f"route replace {host.address}/32 dev {port}"])


def controller_on(nic: Interface) -> str:
    """The controller's address on that NIC's network."""
    return str(IPv4Network((nic.address, nic.prefix), strict=False)[-2])


def inside(lab: Lab) -> list[str]:
    """The prefix that runs a command in the lab's namespace."""
    return ["nsenter", f"--net={NAMESPACES / lab.name}", "--"]


def controller_address() -> str:
    return _interface("management", _CONTROLLER).address


def isolate(lab: Lab, addresses: Collection[str] = ()) -> list[str]:
    """Make the lab's namespace, with only a loopback that has these addresses. Returns `inside(lab)`."""
    _add_namespace(lab)
    _ip(lab, ["link set lo up", *(f"address add {address} dev lo" for address in addresses)])
    return inside(lab)


def seal(lab: Lab, hosts: Collection[Host]) -> list[str]:
    """Make the lab's namespace and its networks. Returns `inside(lab)`."""
    _add_namespace(lab)
    # A new namespace inherits forwarding from the host, which would join the three networks.
    lab.run([*inside(lab), "sysctl", "-qw", "net.ipv4.conf.all.forwarding=0"])
    commands = ["link set lo up"]
    nics = {network: nic for host in hosts for network, nic in host.networks.items()}
    for network, nic in nics.items():
        commands += [
            # Unless it is set, a bridge's MAC changes with its ports, and stale ARP entries stall every node.
            f"link add {network} address {_interface(network, _CONTROLLER).mac} type bridge",
            f"address add {controller_on(nic)}/{nic.prefix} dev {network}",
            f"link set {network} up",
        ]
    # Static entries avoid ARP, whose one-second retry would delay every boot.
    commands += [
        f"neighbour add {host.address} lladdr {host.networks['management'].mac} dev management"
        for host in hosts
    ]
    if "bmc" in nics:
        commands += [f"address add {host.bmc}/{nics['bmc'].prefix} dev bmc" for host in hosts]
    _ip(lab, commands)
    return inside(lab)


def set_port(lab: Lab, host: Host, network: str, up: bool) -> None:
    """Set the bridge's end of a container's link up or down. Down leaves the node's NIC with no carrier."""
    _ip(lab, [f"link set {port_of(host, network)} {'up' if up else 'down'}"])


def plug(lab: Lab, host: Host, pid: int, again: bool) -> None:
    """Connect a container's namespace to the lab's bridges."""
    ports = {port_of(host, network): (network, nic) for network, nic in host.networks.items()}
    if again:  # the kernel may not have removed the previous boot's links yet
        _ip(lab, [f"link delete {port}" for port in ports], check=False)
    _ip(
        lab,
        [
            f"link add {port} up master {network} type veth peer {nic.device} address {nic.mac} netns {pid}"
            for port, (network, nic) in ports.items()
        ],
    )


def port_of(host: Host, network: str) -> str:
    """The name of the bridge's end of a node's link."""
    nic = host.networks[network]
    name = f"{host.name}-{nic.device}"
    return name if len(name) <= _LONGEST_NAME else nic.mac.replace(":", "")


def free_udp_port() -> int:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _add_namespace(lab: Lab) -> None:
    lab.journal.record("namespace", lab.name)
    lab.run(["ip", "netns", "add", lab.name])


def _interface(network: str, number: int) -> Interface:
    index = NETWORKS.index(network)
    return Interface(f"eth{index}", f"10.10.{index}.{number}", f"02:00:0a:0a:{index:02x}:{number:02x}")


def _ip(lab: Lab, commands: list[str], check: bool = True) -> None:
    argv = [*inside(lab), "ip", *(() if check else ("-force",)), "-batch", "-"]
    controller.run(argv, env=lab.environment(), stdin="\n".join(commands) + "\n", check=check)
