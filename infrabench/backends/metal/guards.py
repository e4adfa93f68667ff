"""Reasons to refuse a host. Each function yields them with their remedies, and changes nothing."""

import ipaddress
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from infrabench.backends.metal.ansible_inventory import Server
from infrabench.backends.metal.facts import Facts
from infrabench.lab.device import device_type
from infrabench.lab.inventory import Host
from infrabench.scenario.layout import ForeignScripts
from infrabench.scenario.model import Disk

_SYSTEMS = ("debian", "ubuntu")
# UUIDs of firmware in which none was set. Every such machine would match every such BMC.
_PLACEHOLDERS = ("0" * 32, "f" * 32, "03000200040005000006000700080009", "00020003000400050006000700080009")


def consent(server: Server) -> Iterator[str]:
    """This guard runs before the host is contacted."""
    if not server.disposable:
        yield "not marked disposable; set infrabench_disposable: true only if you can lose all that is on it"
    if not server.accepts_unsealed:
        yield (
            "an agent with root there can reach whatever the host can; "
            "set infrabench_accept_unsealed: true to accept that"
        )
    settings = server.login.settings()
    if _is_loopback(settings["hostname"]) and not {"proxyjump", "proxycommand"} & settings.keys():
        yield "its address is the controller's own; take it out of the group"


def scripts_consent(server: Server, scripts: ForeignScripts) -> Iterator[str]:
    """This guard runs before the host is contacted."""
    if not server.accepts_packages:
        yield (
            "a task package's scripts may reset its BMC's password and take its NICs down; "
            "read them, then set infrabench_accept_packages: true"
        )
    if scripts.logins:
        yield (
            f"the task's scripts name {scripts.logins[0]}, which a real host could reach; "
            "make it a node's `host` in task.toml, or use a virtual backend"
        )


def scripts_fit(server: Server, facts: Facts, scripts: ForeignScripts, expected: Host) -> Iterator[str]:
    """A task's scripts use fixed NIC names and addresses, so the host must have exactly those."""
    management, cluster = (expected.networks[name].device for name in ("management", "cluster"))
    node, address = expected.name, expected.cluster_address
    remedy = "set the host up so, or use a virtual backend"
    if (facts.management_nic, server.cluster_nic) != (management, cluster):
        yield (
            f"the task expects management on {management} and the cluster on {cluster}, "
            f"not {facts.management_nic} and {server.cluster_nic}; {remedy}"
        )
    elif facts.nics[cluster].addresses[0] != address:
        yield f"the task expects {node} at {address}, not {facts.nics[cluster].addresses[0]}; {remedy}"
    if (limited := scripts.limited_phases) and facts.routes_out:
        yield (
            f"the task limits the network of its {limited[0]}, which nothing enforces on a host with a route "
            f"out ({facts.routes_out[0][:80]}); remove that route, or use a virtual backend"
        )


def system(facts: Facts) -> Iterator[str]:
    if facts.boot_id == Path("/proc/sys/kernel/random/boot_id").read_text().strip():
        yield "it is the controller; take it out of the group"
    if facts.system not in _SYSTEMS or not facts.has_systemd:
        yield f"it runs {facts.system[:40]!r}; the roles need Debian or Ubuntu, with systemd"


def nics(server: Server, facts: Facts) -> Iterator[str]:
    if not facts.management_nic:
        yield f"SSH reaches it on {facts.address}; set ansible_host to an IPv4 address"
        return
    in_use = {facts.management_nic, *facts.reply_nics}
    in_use |= {lower for name in in_use if name in facts.nics for lower in facts.nics[name].lower_devices}
    name, nic = server.cluster_nic, facts.nics.get(server.cluster_nic)
    if nic is None or name == "lo":
        yield f"cluster_nic: it has no {name[:40]!r}; use one of: {', '.join(facts.nics.keys() - {'lo'})}"
    elif name in in_use:
        yield f"cluster_nic: {name} carries management, and faults take this NIC down; name another"
    elif not nic.up or not nic.addresses:
        yield f"cluster_nic: {name} is down or has no IPv4 address; configure it on the cluster network"


def disks(server: Server, facts: Facts, wanted: Sequence[Disk]) -> Iterator[str]:
    """The scenario's disks are assigned to the listed spare disks, in order."""
    if len(wanted) > len(server.spare_disks):
        yield f"spare_disks: {len(wanted)} are needed, and {len(server.spare_disks)} listed; list more"
    if len({disk.device for disk in facts.disks.values()}) < len(facts.disks):
        yield "spare_disks: two paths lead to one disk; list each once"
    for disk, path in zip(wanted, server.spare_disks, strict=False):
        if problem := facts.disks[path].problem:
            yield f"spare_disks: {path} {problem}; list only empty disks, and wipe it yourself if it is spare"
        elif facts.disks[path].size_mb < disk.size_mb:
            yield f"spare_disks: {path} is under {disk.name}'s {disk.size_mb} MB; list a larger one first"


def simulated_device(server: Server, facts: Facts, name: str) -> Iterator[str]:
    """Check a host whose node has the device `name`."""
    if facts.devices[name] and name not in server.simulates:
        label = device_type(name).label
        yield (
            f"it has real {label}, which its programs would not find while it has simulated ones; "
            f"set infrabench_simulate_{name}: true to accept that, or use a host without {label}"
        )


def bmc(server: Server, facts: Facts) -> Iterator[str]:
    """A mistake in the inventory must not cut the power of another machine."""
    reported = server.power.system_ids()
    if len(facts.system_id) != 32 or facts.system_id in _PLACEHOLDERS:
        yield "its firmware has no UUID, to prove which BMC is its own; set one with the vendor's tool"
    elif facts.system_id not in {uuid.UUID(text).hex for text in reported}:
        yield f"the BMC at {server.power.bmc.address} belongs to another machine; correct bmc_address"


def distinct(facts: Mapping[str, Facts]) -> Iterator[str]:
    """This also refuses different machines that share a UUID, for which `bmc` would prove nothing."""
    first: dict[str, str] = {}
    for name, host_facts in facts.items():
        if first.setdefault(host_facts.system_id, name) != name:
            yield f"{first[host_facts.system_id]} and {name} report one UUID; list each machine once"


def _is_loopback(name: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return name.lower() == "localhost"
