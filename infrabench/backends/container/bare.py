"""A `docker` task's node: the task's own image, with ours beside it to lend sshd and Python.

The container's root is our image. Its init gives the task's image a mount namespace of its own, and every
login is led into that one, so nothing has to be installed there.
"""

import json
import os
from pathlib import Path

from infrabench.backends.container.task_image import Configuration
from infrabench.lab import identity
from infrabench.lab.debian import ID_BASE
from infrabench.lab.egress import settings
from infrabench.lab.inventory import Host
from infrabench.scenario.model import Scenario

INIT = "/usr/local/sbin/init"

_ON_NODE = Path(__file__).with_name("on_node")


def write_files(tools: Path, task: Path, keys: Path, host: Host, scenario: Scenario, image: Path) -> str:
    """Returns podman's option that mounts the task's tree."""
    package, own, nic = scenario.package, Configuration.read(image), host.networks["management"]
    assert package
    hosts = {host.name: host}
    login = {
        "user": package.user or own.user,
        "workdir": package.workdir or own.workdir,
        "variables": {"HOSTNAME": host.name, **own.variables, **package.variables},
        "entrypoint": own.entrypoint,
        "images_user": own.user,
        "agents_variables": settings.for_phase(package, "agent", hosts),
    }
    address = f"device={nic.device} address={nic.address} prefix={nic.prefix} port={host.port}\n"
    address += "entrypoint=yes\n" * bool(own.entrypoint)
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
