"""The faults that a lab has been given, and has not had healed."""

import itertools
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from infrabench.core.errors import HostError, NodeError
from infrabench.faults.fault import Fault
from infrabench.faults.library import Library
from infrabench.scenario.model import FaultSpec

# These can be seen while their node is dark. The others can then neither be seen nor heal by themselves.
_SEEN_FROM_OUTSIDE = ("power-off", "cable-pull", "disk-slow", "disk-failing", "gpu")


@dataclass(frozen=True)
class Entry:
    id: int
    spec: FaultSpec
    by_hand: bool
    fault: Fault

    def is_visible(self, running: Collection[str]) -> bool:
        return self.spec.node in running or self.spec.kind in _SEEN_FROM_OUTSIDE


class Roster:
    def __init__(self, library: Library) -> None:
        self.entries: list[Entry] = []
        self._library = library
        self._ids = itertools.count(1)

    def inject(self, spec: FaultSpec, by_hand: bool = False) -> Entry:
        for entry in self.entries if by_hand else ():
            if entry.spec == spec and entry.by_hand:  # its undo would take the broken state for the sound one
                raise HostError(f"{entry.fault.label} is fault {entry.id} already; heal it first")
        fault = self._library.make(spec)
        try:
            fault.inject()
        except HostError:
            with suppress(HostError):  # the lab lives on, so half a fault must not stay in it
                if by_hand:
                    fault.heal()
            raise
        self.entries.append(Entry(next(self._ids), spec, by_hand, fault))
        return self.entries[-1]

    def heal(self, ids: Sequence[int] | None = None) -> None:
        """The latest first. One that fails stays on the roster, and so do those before it."""
        for entry in [entry for entry in reversed(self.entries) if ids is None or entry.id in ids]:
            entry.fault.heal()
            self.entries.remove(entry)

    def inactive(self, running: Collection[str]) -> list[Fault]:
        return [e.fault for e in self.entries if e.is_visible(running) and not e.fault.is_active()]

    def describe(self, running: Collection[str]) -> list[dict[str, object]]:
        """`active` is None where the node cannot be asked."""
        rows = []
        for entry in self.entries:
            active = None
            with suppress(NodeError):
                active = entry.fault.is_active() if entry.is_visible(running) else None
            spec = entry.spec
            # The others may be long, or secret.
            settings = {k: v for k, v in spec.params.items() if k not in ("script", "content", "env", "vars")}
            about = {"id": entry.id, "kind": spec.kind, "node": spec.node, "settings": settings}
            rows.append(about | {"by_hand": entry.by_hand, "active": active})
        return rows
