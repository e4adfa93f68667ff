"""Two ways to start a healthy lab for comparison: a minimal script, and plain Ansible."""

import os
import shlex
import sys
import time
from functools import partial
from pathlib import Path

from infrabench.backends import images
from infrabench.backends.container.backend import ContainerCluster
from infrabench.backends.virtual_rack import mirror
from infrabench.core import paths
from infrabench.core.files import write_json
from infrabench.core.wait import parallel_map
from infrabench.lab import ansible, boot, debian, network
from infrabench.lab.backend import BootSource
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab, LabRecord, owned
from infrabench.lab.ssh import shells
from infrabench.results.events import EventLog, Note
from infrabench.scenario.model import Scenario
from infrabench.trial.client import SupervisorClient
from infrabench.trial.supervisor import Caller, Request

_HERE = Path(__file__).parent


def minimal_script(scenario: Scenario, boot_source: BootSource, port: int) -> float:
    assert boot_source.image and boot_source.snapshot
    with owned(LabRecord("benchmark", "container")) as lab:
        lab.journal.record("namespace", lab.name)
        lab.journal.record("cgroup", lab.name)
        for node in scenario.nodes:
            lab.journal.record("mount", lab.runtime / node.name)
            lab.journal.record("container", f"{lab.name}-{node.name}")
        layers = ":".join(map(str, images.layers(boot_source.image)))
        words = (lab.name, lab.folder, lab.runtime, boot_source.snapshot, layers, port)
        began = time.monotonic()
        lab.run([_HERE / "minimal_script.sh", *map(str, (*words, *(n.memory_mb for n in scenario.nodes)))])
        return time.monotonic() - began


class FreshNodes:
    """Plain Debian nodes, and a mirror of the stack's packages. This class runs in a supervisor."""

    def __init__(self, lab: Lab, note: Note, scenario: Scenario, base: Path, stock: Path) -> None:
        self._cluster = ContainerCluster(lab, scenario, BootSource(base))
        self._cluster.inventory.save(lab.folder)
        mirror.serve(lab, [stock])

    def boot(self) -> None:
        def start(name: str) -> None:
            machine, shell = self._cluster.machines[name], shells(self._cluster.inventory)[name]
            machine.on()
            boot.await_boot(machine, shell, 120)
            shell.output("cat >/etc/apt/sources.list", stdin=mirror.SOURCES.encode())

        parallel_map(start, self._cluster.machines)


class Boot(Request[FreshNodes, None]):
    def run(self, subject: FreshNodes, caller: Caller[None]) -> None:
        subject.boot()


def plain_ansible(scenario: Scenario, boot_source: BootSource, downloads: Path) -> float:
    """Time one playbook that installs, configures and loads the roles. `downloads` caches their files."""
    os.environ["PYTHONPATH"] = str(_HERE.parent)
    with owned(LabRecord("benchmark", "container")) as lab:
        inside = network.seal(lab, network.plan(scenario.nodes).values())
        assert boot_source.image
        nodes = partial(FreshNodes, scenario=scenario, base=debian.base_image(print), stock=boot_source.image)
        supervisor = SupervisorClient(lab, EventLog.of_notes(print))
        supervisor.start(inside, nodes)  # setting the mirror up is not timed
        command = _playbook(lab, scenario, inside, downloads)
        began = time.monotonic()
        supervisor.ask(Boot())
        lab.run(command, seconds=scenario.limits.step_s)
        return time.monotonic() - began


def _playbook(lab: Lab, scenario: Scenario, inside: list[str], downloads: Path) -> list[str | Path]:
    stack, ssh = scenario.stack, lab.folder / "ssh"
    ssh.write_text(f'#!/bin/sh\nexec {shlex.join(inside)} ssh "$@"\n')
    ssh.chmod(0o755)
    plays = [
        {
            "import_playbook": str(ansible.PLAYBOOK[0]),
            "vars": {
                "stack_step": step,
                "stack_roles": [{"name": r.name, "nodes": r.nodes} for r in stack.roles if r.has(step)],
            },
        }
        for step in ("install", "configure", "load")
    ]
    files = {
        "site.yml": plays,
        "hosts.json": ansible.inventory_of(Inventory.read(lab.folder), ()),
        "vars.json": stack.vars,
    }
    for name, data in files.items():
        write_json(lab.folder / name, data)
    return [
        *("env", "LC_ALL=C.UTF-8", f"INFRABENCH_SCRATCH={downloads}", f"ANSIBLE_SSH_EXECUTABLE={ssh}"),
        f"ANSIBLE_CONFIG={paths.PLAYBOOKS / 'ansible.cfg'}",
        f"ANSIBLE_ROLES_PATH={':'.join(map(str, stack.search_path))}",
        f"ANSIBLE_SSH_CONTROL_PATH_DIR={lab.private}",
        Path(sys.executable).with_name("ansible-playbook"),
        *("-i", lab.folder / "hosts.json", "-e", f"@{lab.folder / 'vars.json'}", lab.folder / "site.yml"),
    ]
