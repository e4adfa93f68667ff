"""A stack's steps and other playbooks, run through ansible-runner."""

import os
import shlex
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from infrabench import plugins
from infrabench.core import interrupt, paths
from infrabench.core.errors import HostError, Interrupted
from infrabench.core.files import write_json
from infrabench.core.text import last_lines, redact
from infrabench.lab import lab_secrets, openssh
from infrabench.lab.device import devices_of
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.results.events import Note
from infrabench.scenario import secret_references
from infrabench.scenario.model import Node, Scenario, Stack

# The playbook and the files that it includes. They are in the cache key of everything that it builds.
PLAYBOOK = (paths.PLAYBOOKS / "run/stack.yml", paths.PLAYBOOKS / "run/tasks")


@dataclass(frozen=True)
class _Job:
    verb: str
    name: str
    playbook: Path
    variables: Mapping[str, Any]
    limit: Sequence[str]
    check_mode: bool = False


def inventory_of(
    inventory: Inventory, nodes: Sequence[Node], proxies: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """`proxies` has a ProxyCommand for each node that needs one."""
    volumes = {node.name: node.volumes for node in nodes}
    devices = {node.name: {key: d.variables() for key, d in devices_of(node).items()} for node in nodes}
    hosts = {
        name: {
            "ansible_host": host.address,
            "ansible_port": host.port,
            "node_disks": host.disks,
            **{f"node_{key}": devices.get(name, {}).get(key, {}) for key in plugins.names("devices")},
            "node_volumes": [asdict(volume) for volume in volumes.get(name, ())],
            "node_networks": {network: asdict(nic) for network, nic in host.networks.items()},
        }
        for name, host in inventory.hosts.items()
    }
    for name, command in (proxies or {}).items():
        hosts[name]["ansible_ssh_extra_args"] = shlex.quote(f"-oProxyCommand={command}")
    groups: dict[str, Any] = {}
    for name, host in inventory.hosts.items():
        for group in host.groups:
            groups.setdefault(group, {"hosts": {}})["hosts"][name] = None
    common = {"ansible_ssh_common_args": shlex.join(openssh.options(inventory.key, inventory.known_hosts))}
    return {"all": {"hosts": hosts, "vars": common, "children": groups}}


def run_step(
    lab: Lab,
    ansible_inventory: Mapping[str, Any],
    stack: Stack,
    step: str,
    seconds: float,
    note: Note,
    limit: Sequence[str] = (),
) -> None:
    """Run `tasks/STEP.yml` of each role that has one. A host named `image` gets every role."""
    roles = [{"name": role.name, "nodes": [*role.nodes, "image"]} for role in stack.roles if role.has(step)]
    if step == "reset":  # a role may use what an earlier one made, such as a user or a file system
        roles.reverse()
    if roles:
        variables = {"stack_step": step, "stack_roles": roles}
        _run(
            lab,
            ansible_inventory,
            stack,
            _Job(step, f"{step} step", PLAYBOOK[0], variables, limit),
            seconds,
            note,
        )


def run_playbook(
    lab: Lab,
    ansible_inventory: Mapping[str, Any],
    scenario: Scenario,
    playbook: Path,
    variables: Mapping[str, Any],
    node: str,
    dry: bool = False,
) -> int:
    """Run a user's playbook on one node. Returns how many tasks changed something, or would have."""
    job = _Job("play", f"run of {playbook.name}", playbook, variables, [node], dry)
    return _run(lab, ansible_inventory, scenario.stack, job, scenario.limits.step_s, lambda _: None)


def _run(
    lab: Lab, ansible_inventory: Mapping[str, Any], stack: Stack, job: _Job, seconds: float, note: Note
) -> int:
    import ansible_runner  # slow to import, and a trial from a snapshot never needs it

    work = Path(tempfile.mkdtemp(dir=lab.private))
    write_json(work / "inventory.json", ansible_inventory)
    variables = secret_references.filled(stack.vars, lambda name: f"{{{{ lookup('lab_secret', '{name}') }}}}")
    write_json(work / "vars.json", {"lab_slowness": lab.record.slowness, **variables, **job.variables})
    hide = lab_secrets.LabSecrets(lab.folder).mask
    failures: list[str] = []
    output: list[str] = []
    changes: list[bool] = []

    def on_event(event: dict[str, Any]) -> bool:
        data = event.get("event_data", {})
        output.append(event.get("stdout", ""))
        if event["event"] == "playbook_on_task_start" and data.get("role"):
            note(f"{job.verb} {data['role']}: {data['task']}")
        elif event["event"] == "runner_on_ok":
            changes.append(bool(data["res"].get("changed")))
        elif event["event"] in ("runner_on_failed", "runner_on_unreachable") and not data.get(
            "ignore_errors"
        ):
            failures.append(
                f"{data.get('task_path')}: {data['task']!r} on {data['host']}: {_why(data['res'])}"
            )
        return False  # keep no copy among the artifacts

    def on_status(status: dict[str, Any], **_: object) -> None:
        if status["status"] == "running":  # the runner has just written our environment to this file
            (work / "artifacts/step/command").unlink(missing_ok=True)

    try:
        runner = ansible_runner.run(
            private_data_dir=str(work),
            ident="step",
            playbook=str(job.playbook),
            inventory=str(work / "inventory.json"),
            limit=",".join([*job.limit, "localhost"]) if job.limit else None,
            cmdline=shlex.join(["--extra-vars", f"@{work / 'vars.json'}", *["--check"] * job.check_mode]),
            envvars=_environment(lab, work, stack, job),
            suppress_env_files=True,
            settings={"pexpect_timeout": 0.2},
            timeout=int(seconds),
            quiet=True,
            event_handler=on_event,
            status_handler=on_status,
            cancel_callback=_interrupted,  # without one, the runner replaces our signal handlers
        )
    finally:
        with (lab.folder / "ansible.log").open("a", encoding="utf-8", errors="replace") as log:
            log.write(hide(redact("\n".join(filter(None, output)))) + "\n")
        shutil.rmtree(work, ignore_errors=True)
    interrupt.check()
    if runner.status == "timeout":
        raise HostError(f"Ansible's {job.name} took over {seconds:g} s; raise limits.step_s if it needs to")
    if runner.status != "successful":
        reason = failures[0] if failures else last_lines("\n".join(output), 15)
        raise HostError(f"Ansible's {job.name} failed: {hide(reason)}")
    if not any("PLAY RECAP" in text for text in output) or any("no hosts matched" in t for t in output):
        raise HostError(f"Ansible's {job.name} reached no node: {last_lines(chr(10).join(output))}")
    return sum(changes)


def _interrupted() -> bool:
    try:
        interrupt.check()
    except Interrupted:
        return True
    return False


def _why(result: Mapping[str, Any]) -> str:
    items = [item for item in result.get("results", ()) if isinstance(item, dict) and item.get("failed")]
    result = items[0] if items else result
    return last_lines("\n".join(str(result[key]) for key in ("stdout", "stderr", "msg") if result.get(key)))


def _environment(lab: Lab, work: Path, stack: Stack, job: _Job) -> dict[str, str]:
    variables = lab.environment()
    programs = [sysconfig.get_path("scripts"), str(Path(sys.executable).parent)]
    return variables | {
        "PATH": os.pathsep.join([*programs, variables["PATH"]]),
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_CONFIG": str(paths.PLAYBOOKS / "ansible.cfg"),
        "ANSIBLE_ROLES_PATH": os.pathsep.join(map(str, stack.search_path)),
        "ANSIBLE_LOOKUP_PLUGINS": str(Path(__file__).with_name("lookup_plugins")),
        lab_secrets.VARIABLE: "" if job.verb == "install" else str(lab.folder),
        "ANSIBLE_HOME": str(work / "home"),
        "ANSIBLE_LOCAL_TEMP": str(work / "tmp"),
        # All labs share addresses, so a shared control path would lead into another lab.
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(work),
        "ANSIBLE_NOCOLOR": "1",
        "INFRABENCH_SCRATCH": str(lab.folder / "scratch"),
        "INFRABENCH_RUNBOOKS": str(stack.runbooks or ""),
    }
