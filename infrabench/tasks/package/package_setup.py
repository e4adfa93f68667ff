"""Installs what a task package expects on its nodes. Other labs get none of this."""

from collections.abc import Mapping
from pathlib import Path

from infrabench.lab.egress import settings
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.tasks.package.model import Package

_ON_NODE = Path(__file__).with_name("on_node")
_THROUGH_SUDO = (*settings.pointing_at("", 0, ()), *settings.trusting(""), "DEBIAN_FRONTEND")


def for_scripts(lab: Lab, shell: Shell, inventory: Inventory, package: Package, resolver: str) -> None:
    """Prepare a node for the scripts. This fails unless the author's host names resolve to lab nodes."""
    hosts = sorted(inventory.hosts.values(), key=lambda host: package.numbers[host.name])
    cloudlab = package.type == "cloudlab"
    info = "".join(
        f"{host.name}={host.address}\n{host.name}_cluster_ip={host.cluster_address}\n"
        + f"{host.name}_bmc={host.bmc}\n" * cloudlab
        for host in hosts
    )
    variables = {
        "INFO": "" if package.container else info,
        "HELPERS": (_ON_NODE / "cluster-info.sh").read_text() if cloudlab else "",
        "RESOLVER": resolver,
        # Scripts run `sudo apt-get` even as root, so sudo must keep these variables.
        "KEPT": " ".join(_THROUGH_SUDO) if resolver and not package.container else "",
        "ALIASES": "".join(f"{alias} {host.address}\n" for host in hosts for alias in host.aliases),
    }
    _apply(lab, shell, "for-scripts.sh", variables)


def for_agent(
    lab: Lab, shell: Shell, inventory: Inventory, package: Package, user: str, variables: Mapping[str, str]
) -> None:
    """Prepare a node for the agent. In a container, the login itself sets user, folder and variables."""
    values = {
        "ACCOUNT": "root" if user == "0" else user,
        "VERIFIER": package.verifier.user,
        "BARE": "yes" * shell.host.bare,
        "ENTRY": "yes" * (shell.name == inventory.entry),
        "AUTHORIZED": Path(f"{inventory.key}.pub").read_text(),
        "WORKDIR": package.workdir,
        "VARIABLES": "".join(f'{name}="{value}"\n' for name, value in variables.items()),
    }
    _apply(lab, shell, "for-agent.sh", values)


def _apply(lab: Lab, shell: Shell, name: str, variables: Mapping[str, str]) -> None:
    undo = NodeScript.bash(_ON_NODE / name, "heal").source
    lab.journal.record("tool", f"{name} on {shell.name}", node=shell.name, undo=undo)
    NodeScript.bash(_ON_NODE / name, "inject", variables=variables).run(shell)
