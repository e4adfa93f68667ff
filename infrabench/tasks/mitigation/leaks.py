"""Searches the nodes for anything that reveals the scenario's answer."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from infrabench.core.wait import parallel_map
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.scenario.diagnosis.problems import Problems
from infrabench.scenario.folder import scenario_file
from infrabench.scenario.model import Scenario
from infrabench.scenario.stack import uses

_PROGRAM = Path(__file__).with_name("on_node") / "leaks.py"
_OUR_TRACES = ("infrabench", "AnsiballZ", "ansible-tmp", "ansible_facts", "ansible-ansible")
# Where a team's own templates have this header, it is normal. Elsewhere it marks what a fault changed.
_HEADER, _HEADER_VARIABLE = "Ansible managed", re.compile(rb"\bansible_managed\b")
_SHORTEST_COMMENT = 30


def scan(scenario: Scenario, shells: Iterable[Shell]) -> list[str]:
    secrets = {*scenario.solutions.values(), *(control.script for control in scenario.controls.values())}
    secrets |= {check.file for check in scenario.checks + scenario.symptoms}
    secrets |= set(filter(None, map(scenario_file, (scenario.folder, *scenario.bases))))
    secrets |= set(Problems.of(scenario).files.values())
    # A one-word name such as "redis" is normal on the nodes, and reveals nothing.
    phrases = {*_OUR_TRACES, *scenario.spoilers, *([scenario.name] if "-" in scenario.name else [])}
    if not scenario.stack.is_ordinary and not uses(scenario.stack, _HEADER_VARIABLE):
        phrases.add(_HEADER)
    # The commands of a fix may also be in a runbook, so search only for its comments.
    for script in scenario.solutions.values():
        lines = [line.strip() for line in script.read_text("utf-8-sig", "replace").splitlines()]
        phrases |= {line for line in lines if line.startswith("# ") and len(line) >= _SHORTEST_COMMENT}
    files = {
        hashlib.sha256(path.read_bytes()).hexdigest(): path.name for path in secrets if path.stat().st_size
    }
    wanted = json.dumps({"phrases": sorted(phrases), "files": files}).encode()

    def search(shell: Shell) -> list[str]:
        found = json.loads(NodeScript.python(_PROGRAM, wanted).run(shell, seconds=600).text)
        return [f"{shell.name}: {leak}" for leak in found]

    return [leak for leaks in parallel_map(search, shells) for leak in leaks]
