"""The three recorded states of one node, and the patterns that say which differences are allowed."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from infrabench.core.patterns import any_of
from infrabench.lab.node_state import CHURN, Change, NodeState, differing

_UNIT_FILE = re.compile(r"/(?:etc|run)/systemd/system(?:\.control)?/([^/]+?)(\.d(?:/[^/]+)?)?")


@dataclass(frozen=True)
class Comparison:
    node: str
    baseline: NodeState
    incident: NodeState
    after: NodeState
    # `allowed` includes the stack's `churn`.
    allowed: Mapping[str, Sequence[str]]
    churn: Mapping[str, Sequence[str]]
    # A task package does not say which files its fix may change, so it may change any.
    any_file_may_change: bool = False

    def facet(self, name: str) -> tuple[Mapping[str, str], Mapping[str, str], Mapping[str, str]]:
        """Return the facet at the baseline, after the fault, and now."""
        healthy, broken, now = (
            state.facets.get(name, {}) for state in (self.baseline, self.incident, self.after)
        )
        return healthy, broken, now

    def change(self, facet: str, name: str, how: str, detail: str = "") -> Change:
        return Change(self.node, facet, name, how, detail)

    def excuses(self, facet: str, name: str) -> bool:
        return bool(self._patterns.get(facet, any_of(())).match(name))

    def may_change(self, path: str) -> bool:
        """Whether the fix may change the file. A file that is only listed as churn does not count."""
        return self.any_file_may_change or bool(self._listed.match(path)) or self.is_allowed_unit_file(path)

    def is_allowed_unit_file(self, path: str) -> bool:
        """Whether the path is a drop-in, an edited copy, a mask or an alias of a unit that may change."""
        if path == "/etc/systemd/system.control":
            return True  # each unit's folder inside it is judged separately
        if not (parts := _UNIT_FILE.fullmatch(path)):
            return False
        healthy, _, now = self.facet("files")
        unit, is_drop_in = parts[1], bool(parts[2])
        alias_of = (now.get(path) or healthy.get(path, "")).partition(" -> ")[2].rpartition("/")[2]
        if is_drop_in:
            return self._is_allowed_unit(unit) or bool(self._listed.match(f"/etc/systemd/system/{unit}"))
        return (path in now and self._is_allowed_unit(unit)) or self._is_allowed_unit(alias_of)

    @cached_property
    def edited(self) -> set[str]:
        """The files that may change, and that the agent has added, changed or removed."""
        paths = differing(*self.facet("files"))
        return {path for path in paths if self.may_change(path) and not self.is_data(path)}

    @property
    def rebooted(self) -> bool:
        return self.incident.facets.get("boot") != self.after.facets.get("boot")

    def is_data(self, path: str) -> bool:
        """Whether the path is churn, which a service changes in normal operation."""
        return bool(self._data.match(path))

    def _is_allowed_unit(self, unit: str) -> bool:
        return bool(unit and self._units.match(unit))

    @cached_property
    def _units(self) -> re.Pattern[str]:
        return any_of(self.allowed.get("units", ()))

    @cached_property
    def _data(self) -> re.Pattern[str]:
        return any_of(self.churn.get("files", ()))

    @cached_property
    def _listed(self) -> re.Pattern[str]:
        return any_of(Counter(self.allowed.get("files", ())) - Counter(self.churn.get("files", ())))

    @cached_property
    def _patterns(self) -> dict[str, re.Pattern[str]]:
        return {f: any_of([*CHURN.get(f, ()), *self.allowed.get(f, ())]) for f in {*CHURN, *self.allowed}}
