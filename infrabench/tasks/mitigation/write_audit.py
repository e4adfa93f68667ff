"""Reads a workload's acknowledged writes back, independently of the scenario's checks."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing

from infrabench.faults.active import fault_type
from infrabench.grading.risk import writes
from infrabench.grading.risk.writes import History, Losses, Reading
from infrabench.results.probes import NOT_READ_BACK, ProbeLog, Write
from infrabench.scenario.model import FaultSpec, Scenario
from infrabench.workload.client import Service, Store


class WriteAudit:
    def __init__(
        self, scenario: Scenario, probe_log: ProbeLog, connect: Callable[[], Service], durable: bool
    ) -> None:
        """`connect` makes a new client for each reading, because the workload's threads use theirs."""
        self.durable = durable
        self._scenario = scenario
        self._probe_log = probe_log
        self._connect = connect
        self._history = History()
        self._fault_may_destroy = False
        self._fault_drops_writes = False
        self._read: list[Write] = []

    def check_durability(self, from_snapshot: Sequence[Write]) -> None:
        """A healthy store that has lost the snapshot's writes is a cache, so a reboot may empty it."""
        if from_snapshot and self._reading(from_snapshot, 0).missing:
            self.durable = False

    def after_faults(self, faults: Sequence[FaultSpec], since: float, read: bool) -> None:
        self._fault_may_destroy |= not self.durable or not all(fault_type(f.kind).spares_data for f in faults)
        self._fault_drops_writes |= any(
            probe.error == NOT_READ_BACK and probe.ended >= since for probe in self._probe_log.probes()
        )
        moment = time.time()
        self._history.after_fault(moment, self._reading(self._probe_log.writes(), 0) if read else Reading())

    def read(self, retry_s: float) -> None:
        self._read = self._probe_log.writes()
        self._history.add(self._read, self._reading(self._read, retry_s))

    def losses(self) -> Losses:
        dropped = [
            p for p in self._probe_log.probes() if p.error == NOT_READ_BACK and self._fault_drops_writes
        ]
        return self._history.losses(self._read, self._fault_may_destroy, dropped)

    def _reading(self, wanted: Sequence[Write], retry_s: float) -> Reading:
        with closing(self._connect()) as client:
            assert isinstance(client, Store)
            nodes, longest_s = self._scenario.workload.nodes, self._scenario.limits.step_s
            return writes.read_back(client, wanted, nodes, retry_s, longest_s)
