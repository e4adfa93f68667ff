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
from infrabench.lab import identity
from infrabench.lab.debian import ID_BASE
from infrabench.lab.egress import settings
from infrabench.lab.inventory import Host
from infrabench.scenario.model import Scenario

INIT = "/usr/local/sbin/init"

_ON_NODE = Path(__file__).with_name("on_node")


@dataclass(frozen=True)
class Configuration:
    user: str
    workdir: str
    variables: Mapping[str, str]
    entrypoint: list[str]

    @classmethod
    def read(cls, image: Path) -> "Configuration":
        return records.read(cls, image / "configuration.json")


def write_files(tools: Path, task: Path, keys: Path, host: Host, scenario: Scenario, image: Path) -> str:
    """Returns podman's option that mounts the task's tree."""
    wanted, built_in, nic = scenario.layout.task_image, Configuration.read(image), host.networks["management"]
    assert wanted
    hosts = {host.name: host}
    login = {
        "user": wanted.user or built_in.user,
        "workdir": wanted.workdir or built_in.workdir,
        "variables": {"HOSTNAME": host.name, **built_in.variables, **wanted.variables},
        "entrypoint": built_in.entrypoint,
        "images_user": built_in.user,
        "agents_variables": settings.for_lab(hosts) if wanted.agent_uses_proxy else {},
    }
    address = f"device={nic.device} address={nic.address} prefix={nic.prefix} port={host.port}\n"
    address += "entrypoint=yes\n" * bool(built_in.entrypoint)
    files = {
        INIT[1:]: ((_ON_NODE / "init.sh").read_text(), 0o755),
        "usr/local/sbin/enter": ((_ON_NODE / "enter.py").read_text(), 0o755),
        "etc/enter.json": (json.dumps(login), 0o644),
        "etc/default/init": (address, 0o644),
    }
    identity.write_files(tools, files | identity.access_files(keys, host.name), ID_BASE)
    names = {"etc/hostname": f"{host.name}\n", "etc/hosts": identity.hosts_file(hosts)}
    identity.write_files(task, {path: (text, 0o644) for path, text in names.items()}, ID_BASE)
    (tools / "task").mkdir()
    os.chown(tools / "task", ID_BASE, ID_BASE)
    return f"--volume={task}:/task:exec,suid"
