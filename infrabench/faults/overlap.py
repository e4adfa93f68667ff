"""What a fault changes on its node, and so which faults cannot be undone apart from each other."""

import posixpath
import shlex
from contextlib import suppress
from dataclasses import dataclass

from infrabench.core.errors import NodeError
from infrabench.lab.node_script import NodeScript
from infrabench.lab.runner import Runner
from infrabench.scenario.model import FaultSpec

# These can be seen and healed while their node is dark.
OUTSIDE_THE_NODE = ("power-off", "cable-pull", "disk-slow", "disk-failing", "gpu")
_FILE_KINDS = ("file", "replace", "permissions", "corrupt", "certificate")
_UNIT_KINDS = ("service-down", "process-kill", "process-freeze", "descriptors-full")
# A user's own may change anything, and a dark node can be healed of nothing.
_WHOLE_NODE = ("script", "playbook", "power-off")
# Their undo puts back what they found. That of the others makes the thing sound, whatever else held it.
_RESTORING = (*_FILE_KINDS, *_WHOLE_NODE, "dns", "mtu", "clock-skew")
_SYSTEM = "the node's system"


@dataclass(frozen=True)
class Footprint:
    node: str
    changes: frozenset[str]
    # What it needs or restarts, but leaves as it was. Any number of faults may share these.
    uses: frozenset[str]
    restores: bool

    def overlaps(self, other: "Footprint") -> bool:
        shared = self.changes & (other.changes | other.uses) or other.changes & self.uses
        return self.node == other.node and bool(shared)

    def ends(self, earlier: "Footprint") -> bool:
        """Whether this one's undo would also end an earlier fault, or could be stopped by it."""
        return not self.restores and bool(self.changes & (earlier.changes | earlier.uses))


def footprint(spec: FaultSpec, shell: Runner) -> Footprint:
    kind, params = spec.kind, spec.params
    changes: set[str] = set()
    uses = set() if kind in OUTSIDE_THE_NODE else {_SYSTEM}
    if kind in _WHOLE_NODE:
        changes = {_SYSTEM}
    elif kind in _FILE_KINDS:
        changes = _file(shell, params["path"], is_pattern=kind == "corrupt")
    elif kind == "dns" and params["cause"] != "blocked":
        changes = _file(shell, "/etc/hosts", is_pattern=False)
    elif kind in _UNIT_KINDS:
        changes = {_unit(shell, params["unit"])}
    elif kind in ("mtu", "link-down", "cable-pull", "disk-slow", "disk-failing", "cpu-hog", "clock-skew"):
        changes = {f"{kind} {params.get('network') or params.get('disk', '')}"}
    if restarted := params.get("restart") or (kind == "clock-skew" and params.get("unit")):
        uses.add(_unit(shell, restarted))
    return Footprint(spec.node, frozenset(changes), frozenset(uses), kind in _RESTORING)


def _file(shell: Runner, path: str, is_pattern: bool) -> set[str]:
    """By its real path and its inode too, since links give a file other names."""
    matches = 'compgen -G "$path"' if is_pattern else ":"
    program = (
        f'path={shlex.quote(path)}\n{{ echo "$path"; {matches}; }} | while read -r name; do\n'
        '  realpath -m -- "$name"; stat -L --format=%d:%i -- "$name"\ndone'
    )
    return {f"file {name}" for name in (posixpath.normpath(path), *_ask(shell, program))}


def _unit(shell: Runner, name: str) -> str:
    """By its full name, and not an alias."""
    found = _ask(shell, f"systemctl show --value --property=Id -- {shlex.quote(name)}")
    return f"unit {found[0] if found else name}"


def _ask(shell: Runner, program: str) -> list[str]:
    with suppress(NodeError):  # the fault itself will say so
        return NodeScript.bash(program).run(shell, check=False).text.splitlines()
    return []
