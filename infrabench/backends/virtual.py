"""What labs of containers and labs of VMs share."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from infrabench.lab import identity, network
from infrabench.lab.backend import BootSource, Machine
from infrabench.lab.bmc.client import PORTS
from infrabench.lab.bmc.simulator import Login, Simulators
from infrabench.lab.inventory import Host, Inventory
from infrabench.lab.lab import Lab


def make_inventory(lab: Lab, hosts: Mapping[str, Host], boot_source: BootSource) -> Inventory:
    """The inventory has new keys, or the keys that the snapshot's nodes already trust."""
    keys = keys_of(lab)
    if boot_source.snapshot:
        shutil.copytree(boot_source.snapshot / "keys", keys)
    else:
        identity.make_keys(lab, keys, hosts)
    return Inventory(hosts, str(keys / "controller"), str(keys / "known_hosts"), tuple(network.inside(lab)))


def keys_of(lab: Lab) -> Path:
    return lab.private / "keys"


def make_bmcs(
    lab: Lab, inventory: Inventory, machines: Mapping[str, Machine], login: Login | None = None
) -> Simulators:
    listen = {name: (host.bmc, PORTS["ipmi"]) for name, host in inventory.hosts.items()}
    return Simulators(lab, machines, listen, {name: identity.system_id(name) for name in machines}, login)
