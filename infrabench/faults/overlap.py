"""What a fault changes on its node. Two faults that overlap cannot be undone separately."""

import posixpath
import shlex
from contextlib import suppress
from dataclasses import dataclass

from infrabench.core.errors import NodeError
from infrabench.faults.fault import WHOLE_NODE, Fault, Target
from infrabench.lab.node_script import NodeScript


@dataclass(frozen=True)
class Footprint:
    node: str
    changes: set[str]
    uses: set[str]
    restores: bool

    def overlaps(self, other: "Footprint") -> bool:
        shared = self.changes & (other.changes | other.uses) or other.changes & self.uses
        return self.node == other.node and bool(shared)

    def ends(self, earlier: "Footprint") -> bool:
        """Whether this fault's undo would also end the earlier fault, or could be blocked by it."""
        return not self.restores and bool(self.changes & (earlier.changes | earlier.uses))


def footprint(fault: Fault, target: Target) -> Footprint:
    uses = fault.uses(target) | (set() if fault.outside_node else {WHOLE_NODE})
    return Footprint(target.node.name, fault.changes(target), uses, fault.restores)


def file(target: Target, path: str, is_pattern: bool = False) -> set[str]:
    """Name a file by its path, its real path and its inode, because links give a file other names."""
    matches = 'compgen -G "$path"' if is_pattern else ":"
    program = (
        f'path={shlex.quote(path)}\n{{ echo "$path"; {matches}; }} | while read -r name; do\n'
        '  realpath -m -- "$name"; stat -L --format=%d:%i -- "$name"\ndone'
    )
    return {f"file {name}" for name in (posixpath.normpath(path), *_ask(target, program))}


def unit(target: Target, name: str) -> set[str]:
    """Name a unit by its full name, even if `name` is an alias."""
    found = _ask(target, f"systemctl show --value --property=Id -- {shlex.quote(name)}")
    return {f"unit {found[0] if found else name}"}


def _ask(target: Target, program: str) -> list[str]:
    with suppress(NodeError):  # the injection then fails too, and reports the error
        return NodeScript.bash(program).run(target.shell, check=False).text.splitlines()
    return []
