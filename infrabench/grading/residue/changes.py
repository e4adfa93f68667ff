"""Every kind of change on one node. docs/scenarios.md states these rules."""

import glob

from infrabench.grading.residue import logs, permissions, runtime
from infrabench.grading.residue.comparison import Comparison
from infrabench.lab import node_state
from infrabench.lab.node_state import Change


def find(seen: Comparison) -> list[Change]:
    """The most telling first, since a message shows only a few."""
    own_files = [glob.escape(path) for path in seen.edited if seen.configures_own_unit(path)]
    allowed = {**seen.allowed, "files": (*seen.allowed.get("files", ()), *own_files)}
    plain = node_state.changes(seen.node, seen.baseline, seen.incident, seen.after, allowed)
    if not all("ignored" in own.facets for own in (seen.baseline, seen.incident, seen.after)):
        return plain  # a lab that an earlier version brought up
    privileges, modes = permissions.privileges(seen), permissions.changes(seen)
    more = [*privileges, *runtime.changes(seen), *logs.removed(seen), *logs.space(seen), *modes]
    return [change for change in more if not seen.excuses(change.facet, change.name)] + plain
