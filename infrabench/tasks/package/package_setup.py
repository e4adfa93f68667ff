"""Installs what a task package expects on its nodes. Other labs get none of this."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from infrabench.lab import debian
from infrabench.lab.bmc.simulator import AGENT_USER
from infrabench.lab.egress import settings
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.tasks.package.model import IPMI_CREDENTIALS, Package

_ON_NODE = Path(__file__).with_name("on_node")
_THROUGH_SUDO = (*settings.pointing_at("", 0, ()), *settings.trust_variables(""), "DEBIAN_FRONTEND")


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
        "INFO": "" if package.main else info,
        "HELPERS": (_ON_NODE / "cluster-info.sh").read_text() if cloudlab else "",
        "RESOLVER": resolver,
        # Scripts run `sudo apt-get` even as root, so sudo must keep these variables.
        "KEPT": " ".join(_THROUGH_SUDO) if resolver and not package.main else "",
        "ALIASES": "".join(f"{alias} {host.address}\n" for host in hosts for alias in host.aliases),
    }
    _apply(lab, shell, "for-scripts.sh", variables)


def for_agent(
    lab: Lab, shell: Shell, inventory: Inventory, package: Package, user: str, variables: Mapping[str, str]
) -> None:
    """Prepare a node for the agent. In a container, the login itself sets user, folder and variables."""
    values = {
        "ACCOUNT": "root" if user == "0" else user,
        "VERIFIER": "" if package.steps[0].verifier_container else package.steps[0].verifier.user,
        "BARE": "yes" * shell.host.bare,
        "ENTRY": "yes" * (shell.name == inventory.entry),
        "AUTHORIZED": Path(f"{inventory.key}.pub").read_text(),
        "WORKDIR": package.workdir,
        "VARIABLES": "".join(f'{name}="{value}"\n' for name, value in variables.items()),
    }
    _apply(lab, shell, "for-agent.sh", values)


def unmask_timers(shell: Shell) -> None:
    NodeScript.bash(_ON_NODE / "unmask-timers.sh").run(shell)


def restore_apt_sources(shell: Shell) -> None:
    """An image with roles, as every VM has, keeps no sources. Any other system keeps its own."""
    has_none = "test ! -s /etc/apt/sources.list -a ! -e /etc/apt/sources.list.d/debian.sources"
    shell.output(
        f"if grep -qsx VERSION_CODENAME={debian.SUITE} /etc/os-release && {has_none}; "
        "then install -m 644 /dev/stdin /etc/apt/sources.list; fi",
        stdin=debian.sources_without_login().encode(),
    )


def write_ipmi_credentials(entry: Shell, password: str) -> None:
    login = f"IPMI_USER={AGENT_USER}\nIPMI_PASSWORD={shlex.quote(password)}\n"
    entry.output(f"install -m 600 /dev/stdin {IPMI_CREDENTIALS}", stdin=login.encode())


def _apply(lab: Lab, shell: Shell, name: str, variables: Mapping[str, str]) -> None:
    undo = NodeScript.bash(_ON_NODE / name, "heal").source
    lab.journal.record("tool", f"{name} on {shell.name}", node=shell.name, undo=undo)
    NodeScript.bash(_ON_NODE / name, "inject", variables=variables).run(shell)
