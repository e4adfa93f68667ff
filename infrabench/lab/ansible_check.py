"""For `scenario validate`: finds what a scenario's own Ansible names, and does not have."""

import json
import sys
import tempfile

from infrabench.core import paths
from infrabench.core.errors import HostError, InputError
from infrabench.core.text import last_lines
from infrabench.lab import ansible, galaxy, host
from infrabench.results.events import Note
from infrabench.scenario.document import read_document
from infrabench.scenario.folder import scenario_file
from infrabench.scenario.model import STEPS, Scenario

_MOST_SHOWN = 20


def check(scenario: Scenario, note: Note) -> list[str]:
    """Raise `InputError` with everything that is missing. Returns the warnings."""
    stack = scenario.stack
    own = [role for role in stack.roles if not role.folder.is_relative_to(paths.PLAYBOOKS)]
    if not (own or stack.project.playbook) or not (file := scenario_file(scenario.folder)):
        return []
    try:
        galaxy.install(stack.project, note)
    except HostError as error:
        raise InputError(str(error)) from None
    place = f"{file}:{read_document(file).lines.get(('stack', 'roles'), 1)}"
    ordinary = [(place, role.name, "main") for role in own if role.ordinary]
    steps = [(place, role.name, step) for role in own for step in STEPS if role.has(step)]
    found = [_missing(scenario, steps, False)] if steps else []
    found += [_missing(scenario, ordinary, True)] if stack.is_ordinary else []
    errors, warnings = ([*dict.fromkeys(t for f in found for t in f[key])] for key in ("errors", "warnings"))
    if errors:
        more = [f"and {len(errors) - _MOST_SHOWN} more"] * (len(errors) > _MOST_SHOWN)
        raise InputError("\n".join([*errors[:_MOST_SHOWN], *more]))
    return warnings


def _missing(scenario: Scenario, roles: list[tuple[str, str, str]], ordinary: bool) -> dict[str, list[str]]:
    stack = scenario.stack
    request = {
        "roles": roles,
        "playbook": str(stack.project.playbook or "") if ordinary else "",
        "groups": {node.name: node.groups for node in scenario.nodes},
        "variables": list(stack.vars),
    }
    with tempfile.TemporaryDirectory() as home:
        variables = ansible.search_paths(stack, ordinary) | {
            "ANSIBLE_CONFIG": str(paths.PLAYBOOKS / "ansible.cfg"),
            "ANSIBLE_HOME": home,
            "LC_ALL": "C.UTF-8",
        }
        command = [sys.executable, "-PBm", "infrabench.lab.ansible_references"]
        done = host.attempt(command, env=host.environment() | variables, stdin=json.dumps(request).encode())
    if done.status:
        said = last_lines(done.stderr.decode(errors="replace"), 1)
        raise InputError(f"{scenario.folder}: its Ansible files cannot be read: {said}")
    found: dict[str, list[str]] = json.loads(done.stdout)
    return found
