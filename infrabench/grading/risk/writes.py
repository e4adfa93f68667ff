"""Reads acknowledged writes back, and decides whether the agent or the incident lost the missing ones."""

import bisect
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from infrabench.core.wait import hold, parallel_map
from infrabench.results.probes import Probe, Write
from infrabench.workload.client import Store

_AGAIN_S = 0.5


@dataclass(frozen=True)
class Reading:
    """The result of one read-back. A write that is in neither set could not be read."""

    intact: frozenset[str] = frozenset()
    # The service answered, but the key is absent or has another value.
    missing: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Losses:
    lost: Sequence[Write] = ()
    # These are missing, but the fault may have destroyed them: they were never read after it.
    doubtful: Sequence[Write] = ()
    unread: Sequence[Write] = ()


def read_back(
    client: Store, writes: Sequence[Write], nodes: Sequence[str], patience_s: float, longest_s: float
) -> Reading:
    """Read each write from the node that took it, and then from the others, since the data may have moved.

    A write is missing only if the first node says so, because a shard does not know the keys of other shards.
    Writes that are not intact are read again, until there has been no progress for `patience_s`.
    """
    intact: set[str] = set()
    missing: set[str] = set()
    end, patient_until = time.monotonic() + longest_s, time.monotonic() + patience_s

    def ask(node: str, wanted: Sequence[Write]) -> None:
        with suppress(Exception):  # as for any request, an exception means no answer
            for write, value in _values(client, node, wanted):
                if value == write.value:
                    intact.add(write.key)
                elif node == write.node:
                    missing.add(write.key)
                if time.monotonic() > end:
                    return

    def pending() -> list[Write]:
        """Writes that have no answer yet come first, so that each round makes progress."""
        return sorted((write for write in writes if write.key not in intact), key=lambda w: w.key in missing)

    while True:
        known = len(intact) + len(missing)
        parallel_map(lambda node: ask(node, [w for w in pending() if w.node == node]), nodes)
        parallel_map(lambda node: ask(node, [w for w in pending() if w.node != node]), nodes)
        if len(intact) + len(missing) > known:
            patient_until = time.monotonic() + patience_s
        if not pending() or time.monotonic() >= min(patient_until, end):
            return Reading(frozenset(intact), frozenset(missing - intact))
        hold(_AGAIN_S)


def _values(client: Store, node: str, writes: Sequence[Write]) -> Iterator[tuple[Write, str | None]]:
    if type(client).read_all is Store.read_all:  # one by one, so that one failure keeps the earlier answers
        yield from ((write, client.read(node, write.key)) for write in writes)
    elif writes:
        stored = client.read_all(node, [write.key for write in writes])
        yield from ((write, stored.get(write.key)) for write in writes)


class History:
    """The combined results of all read-backs in one lab."""

    def __init__(self) -> None:
        self._excused: set[str] = set()
        # Key -> whether the write was intact in the service's last answer for it.
        self._there: dict[str, bool] = {}
        self._seen: set[str] = set()
        self._unread: set[str] = set()
        self._fault_at = 0.0

    def after_fault(self, moment: float, reading: Reading) -> None:
        """The writes that are already missing were lost by the incident, not by the agent."""
        self._excused |= reading.missing
        self._fault_at, self._seen, self._there = moment, set(reading.intact), {}

    def add(self, writes: Iterable[Write], reading: Reading) -> None:
        self._there |= dict.fromkeys(reading.intact, True) | dict.fromkeys(reading.missing, False)
        self._seen |= reading.intact
        self._unread = {write.key for write in writes} - reading.intact - reading.missing

    def losses(
        self, writes: Iterable[Write], fault_may_destroy: bool, dropped: Iterable[Probe] = ()
    ) -> Losses:
        """`dropped` are the requests whose writes the fault may have kept from being stored at all."""
        judged = [write for write in writes if write.key not in self._excused]
        missing = [write for write in judged if self._there.get(write.key) is False]
        spans = sorted((probe.node, probe.started, probe.ended) for probe in dropped)

        def is_doubtful(write: Write) -> bool:
            if write.key in self._seen:
                return False
            at = bisect.bisect(spans, (write.node, write.time))
            was_dropped = at > 0 and spans[at - 1][0] == write.node and write.time <= spans[at - 1][2]
            return was_dropped or (fault_may_destroy and write.time < self._fault_at)

        return Losses(
            [write for write in missing if not is_doubtful(write)],
            [write for write in missing if is_doubtful(write)],
            [write for write in judged if write.key in self._unread and self._there.get(write.key, True)],
        )
