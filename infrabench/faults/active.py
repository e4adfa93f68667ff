"""The faults that a lab has been given, and has not had healed."""

import itertools
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from infrabench.core.errors import HostError, NodeError
from infrabench.faults.fault import Fault
from infrabench.faults.library import Library
from infrabench.faults.overlap import OUTSIDE_THE_NODE, Footprint
from infrabench.scenario.model import FaultSpec


@dataclass(eq=False)
class InjectedFault:
    id: int
    spec: FaultSpec
    by_hand: bool
    fault: Fault
    footprint: Footprint
    # False once it was undone for the sake of another, and could not or need not be injected again.
    applied: bool = True

    def is_visible(self, running: Collection[str]) -> bool:
        return self.spec.node in running or self.spec.kind in OUTSIDE_THE_NODE


class ActiveFaults:
    def __init__(self, library: Library) -> None:
        self.entries: list[InjectedFault] = []
        self._library = library
        self._ids = itertools.count(1)

    def inject(self, spec: FaultSpec, by_hand: bool = False) -> InjectedFault:
        for entry in self.entries if by_hand else ():
            if entry.spec == spec and entry.by_hand:
                raise HostError(f"{entry.fault.label} is fault {entry.id} already; heal it first")
        fault, footprint = self._library.make(spec), self._library.footprint(spec)
        try:
            fault.inject()
        except HostError:
            with suppress(HostError):  # the lab lives on, so half a fault must not stay in it
                if by_hand:
                    fault.heal()
            raise
        self.entries.append(InjectedFault(next(self._ids), spec, by_hand, fault, footprint))
        return self.entries[-1]

    def heal(self, ids: Sequence[int] | None = None) -> None:
        """In any order. Faults that overlap the chosen ones are undone too, and then injected again.

        One that cannot be undone stays on the roster.
        """
        chosen = [entry for entry in self.entries if ids is None or entry.id in ids]
        group = self._with_overlapping([entry for entry in chosen if entry.applied])
        staying = [entry for entry in group if entry not in chosen and self._is_wanted(entry, group)]
        try:
            self._undo(group)
        finally:
            self.entries = [entry for entry in self.entries if entry.applied or entry not in chosen]
            for entry in staying:
                if not entry.applied:
                    self._inject_again(entry)

    def _with_overlapping(self, chosen: Sequence[InjectedFault]) -> list[InjectedFault]:
        """A later fault's undo holds the earlier one's damage. Some undos also end an earlier fault."""
        group = list(chosen)
        for member in group:  # which grows
            group.extend(
                entry
                for entry in self.entries
                if entry.applied
                and entry not in group
                and entry.footprint.overlaps(member.footprint)
                and (entry.id > member.id or member.footprint.ends(entry.footprint))
            )
        return sorted(group, key=lambda entry: entry.id)

    def _is_wanted(self, entry: InjectedFault, group: Sequence[InjectedFault]) -> bool:
        """Not if somebody has fixed it. One that lies under a later fault cannot be asked."""
        if any(other.id > entry.id and other.footprint.overlaps(entry.footprint) for other in group):
            return True
        with suppress(NodeError):
            return entry.fault.is_active()
        return True

    def _undo(self, group: Sequence[InjectedFault]) -> None:
        """The latest first. One that fails gets a second try, since a unit may not start until an earlier
        fault is gone; but what its undo would break again waits for it.
        """
        for is_last_try in (False, True):
            failed: list[InjectedFault] = []
            for entry in reversed([entry for entry in group if entry.applied]):
                if any(
                    other.footprint.restores and other.footprint.overlaps(entry.footprint) for other in failed
                ):
                    failed.append(entry)
                    continue
                try:
                    entry.fault.heal()
                    entry.applied = False
                except HostError:
                    if is_last_try:
                        raise
                    failed.append(entry)

    def _inject_again(self, entry: InjectedFault) -> None:
        """It fails if it was built on the healed one, such as on a file that is now gone."""
        with suppress(HostError):
            entry.fault = self._library.make(entry.spec)
            entry.applied = True
            try:
                entry.fault.inject()
            except HostError:
                entry.fault.heal()
                entry.applied = False

    def inactive(self, running: Collection[str]) -> list[Fault]:
        return [e.fault for e in self.entries if e.is_visible(running) and not e.fault.is_active()]

    def describe(self, running: Collection[str]) -> list[dict[str, object]]:
        """`active` is None where the node cannot be asked."""
        rows = []
        for entry in self.entries:
            active = None
            with suppress(NodeError):
                active = entry.applied and (entry.fault.is_active() if entry.is_visible(running) else None)
            spec = entry.spec
            # The others may be long, or secret.
            settings = {k: v for k, v in spec.params.items() if k not in ("script", "content", "env", "vars")}
            about = {"id": entry.id, "kind": spec.kind, "node": spec.node, "settings": settings}
            rows.append(about | {"by_hand": entry.by_hand, "active": active})
        return rows
