"""A `docker` task's node: the task's image, with our image beside it to provide sshd and Python.

The container's root is our image. Its init gives the task's image a separate mount namespace, and every
login enters that namespace, so nothing has to be installed in the task's image.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from infrabench.core import records
from infrabench.lab import identity, network
from infrabench.lab.debian import ID_BASE
from infrabench.lab.egress import settings
from infrabench.lab.inventory import Host
from infrabench.scenario.layout import TaskImage

INIT = "/usr/local/sbin/init"
# A sidecar's image may have no shell, so its logins stay in our image. This runs our Python in the task's.
SIDECAR_PYTHON = "python3 -IS /usr/local/sbin/enter python"

_ON_NODE = Path(__file__).with_name("on_node")
# Harbor gives this command to a container that is only there to be logged in to.
_KEEP_ALIVE = ("sh", "-c", "sleep infinity")


@dataclass(frozen=True)
class Configuration:
    user: str
    workdir: str
    variables: Mapping[str, str]
    entrypoint: list[str]
    command: list[str]
    healthcheck: list[str]

    @classmethod
    def read(cls, image: Path) -> "Configuration":
        return records.read(cls, image / "configuration.json")


def write_files(tools: Path, task: Path, keys: Path, host: Host, wanted: TaskImage, image: Path) -> None:
    built_in, nic = Configuration.read(image), host.networks["management"]
    hosts, hostname = {host.name: host}, wanted.hostname or host.name
    peers = {network.beside(host, "", at).address: names for at, names in enumerate(wanted.peers, 1)}
    proxy = settings.for_lab(hosts) if wanted.uses_proxy else {}
    login = {
        "user": wanted.user or built_in.user,
        "workdir": wanted.workdir or built_in.workdir,
        "variables": {"HOSTNAME": hostname, **built_in.variables, **wanted.variables},
        "agents_variables": proxy,
        "process": (process := _process(wanted, built_in)),
        "process_user": wanted.process_user or built_in.user,
        "process_variables": proxy if wanted.is_sidecar else {},
        "waits": wanted.waits,
        "restart": wanted.restart,
        "mounts": [(mount.target, bool(mount.volume)) for mount in wanted.mounts],
    }
    defaults = f"device={nic.device} address={nic.address} prefix={nic.prefix} port={host.port}\n"
    flags = {"process": process, "mounts": wanted.mounts, "sidecar": wanted.is_sidecar}
    defaults += "".join(f"{name}=yes\n" for name, is_set in flags.items() if is_set)
    files = {
        INIT[1:]: ((_ON_NODE / "init.sh").read_text(), 0o755),
        "usr/local/sbin/enter": ((_ON_NODE / "enter.py").read_text(), 0o755),
        "etc/enter.json": (json.dumps(login), 0o644),
        "etc/default/init": (defaults, 0o644),
    }
    identity.write_files(tools, files | identity.access_files(keys, host.name), ID_BASE)
    lines = "".join(f"{address} {' '.join(names)}\n" for address, names in peers.items())
    names = {
        "etc/hostname": f"{hostname}\n",
        "etc/hosts": identity.hosts_file(hosts) + lines,
        "etc/resolv.conf": f"nameserver {settings.address(hosts)}\n",
    }
    for folder in (tools / "task", task / "etc"):
        if not os.path.lexists(folder):
            folder.mkdir()
            os.chown(folder, ID_BASE, ID_BASE)
    identity.write_files(task, {path: (text, 0o644) for path, text in names.items()}, ID_BASE)


def _process(wanted: TaskImage, built_in: Configuration) -> list[str]:
    """The command line of the container's own process. It is empty if that would only sleep."""
    entrypoint = built_in.entrypoint if wanted.entrypoint is None else wanted.entrypoint
    if wanted.command is not None:
        return [*entrypoint, *wanted.command]
    if wanted.is_sidecar:
        return [*entrypoint, *(built_in.command if wanted.entrypoint is None else ())]
    return [*entrypoint, *_KEEP_ALIVE] if entrypoint else []
