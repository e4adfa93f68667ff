"""Faults that someone injects into a running lab, as in a game day. The agent is not blamed for them."""

import math
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from infrabench.core.errors import NodeError
from infrabench.core.wait import parallel_map
from infrabench.grading.evidence import Window
from infrabench.lab import node_state
from infrabench.lab.node_state import NodeState
from infrabench.lab.ssh import Shell


class HandFaults:
    def __init__(self) -> None:
        # `victims` are the nodes that have ever had such a fault. `active` are those that have one now.
        self.victims: frozenset[str] = frozenset()
        self.active: frozenset[str] = frozenset()
        # The periods in which such a fault was active.
        self.spans: list[Window] = []

    def note(self, touched: Collection[str], active: Collection[str], began: float) -> None:
        """Record a command that injected or healed faults on the `touched` nodes."""
        if self.active:
            began = self.spans.pop()[0]
        self.spans.append((began, math.inf if active else time.time()))
        self.victims, self.active = self.victims.union(touched), frozenset(active)


@contextmanager
def as_incident(shells: Sequence[Shell], folder: Path, trusted: Sequence[str]) -> Iterator[None]:
    """Add the changes that the block makes on these nodes to the recorded state of the incident."""

    def incident(shell: Shell) -> NodeState | None:
        states = (
            NodeState.read(node_state.path_in(folder, when, shell.name)) for when in ("incident", "baseline")
        )
        return next(filter(None, states), None)

    def take(shell: Shell) -> NodeState | None:
        with suppress(NodeError):
            if (earlier := incident(shell)) and shell.listens():
                return node_state.take(shell, trusted, earlier)
        return None

    states_before = parallel_map(take, shells)
    try:
        yield
    finally:
        for shell, before, after in zip(shells, states_before, parallel_map(take, shells), strict=True):
            if before and after and (known := incident(shell)):
                with_changes(known, before, after).save(node_state.path_in(folder, "incident", shell.name))


def with_changes(incident: NodeState, before: NodeState, after: NodeState) -> NodeState:
    facets = {}
    for facet, now in after.facets.items():
        earlier, known = before.facets.get(facet, {}), incident.facets.get(facet, {})
        facets[facet] = {name: state for name, state in known.items() if name in now or name not in earlier}
        facets[facet] |= {name: state for name, state in now.items() if earlier.get(name) != state}
    return replace(incident, facets=facets)
