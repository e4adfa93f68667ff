"""Sends a steady stream of requests through every node, from a place that the agent cannot reach."""

import hashlib
import itertools
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from infrabench.core.errors import HostError, NodeError
from infrabench.core.text import shorten
from infrabench.core.wait import wait_until
from infrabench.results.probes import NOT_READ_BACK, Probe, ProbeLog, Write
from infrabench.scenario.model import Workload
from infrabench.workload.client import Service, Store

_BATCH = 1000


class Traffic:
    def __init__(self, workload: Workload, client: Service, probe_log: ProbeLog, seed: str) -> None:
        self._workload = workload
        self._client = client
        self._probe_log = probe_log
        self._seed = seed
        self._rate = workload.rate
        self._latest: dict[str, Probe] = {}
        self._broken: OSError | None = None
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._drive, args=(n,), daemon=True) for n in workload.nodes]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(30)
        self._client.close()

    def ensure_recording(self) -> None:
        """A gap in the probe log is an error of the controller, and must never count against the agent."""
        if self._broken:
            raise HostError(f"the workload cannot keep its record: {self._broken}")

    def serves(self, node: str) -> bool:
        return node in self._latest and self._latest[node].ok

    def await_service(self, node: str, seconds: float) -> None:
        """Return once a request that starts from now on succeeds through `node`."""
        since = time.time()

        def served() -> bool:
            probe = self._latest.get(node)
            if probe and not probe.ok:
                raise NodeError(probe.error)
            return probe is not None and probe.ended >= since

        wait_until(served, seconds, f"{node}: clients are not served", every=0.02)

    def await_probes(self, since: float, seconds: float) -> None:
        """Return once every node that serves has ended a request that began after `since`."""

        def probed() -> bool:
            return all(probe.started >= since or not probe.ok for probe in list(self._latest.values()))

        wait_until(probed, seconds + 1 / self._rate, "a client's request still hangs", every=0.02)

    def serves_all(self) -> bool:
        return all(map(self.serves, self._workload.nodes))

    def set_peak(self, is_peak: bool) -> None:
        self._rate = self._workload.live_rate if is_peak else self._workload.rate

    @contextmanager
    def under_load(self) -> Iterator[None]:
        self.set_peak(True)
        try:
            yield
        finally:
            self.set_peak(False)

    def burst(self, stream: str, count: int, nodes: Sequence[str], seconds: float) -> None:
        """Make `count` more acknowledged writes, using each of these nodes in turn."""
        client = self._client
        if not isinstance(client, Store) or not count:
            return
        pending = dict(self._row(stream, number) for number in range(count))
        rotation = itertools.cycle(nodes)

        def written() -> bool:
            node, batch = next(rotation), dict(itertools.islice(pending.items(), _BATCH))
            try:
                keys = client.write_many(node, batch)
            except Exception as error:
                raise NodeError(f"{node}: {_explain(error)}") from None
            for key in keys:
                self._probe_log.add(Write(key, pending.pop(key), node, time.time()))
            return not pending

        wait_until(written, seconds, f"workload.{stream}: {count} writes not acknowledged", every=0.01)

    def _row(self, stream: str, number: int) -> tuple[str, str]:
        noise = hashlib.sha512(f"{self._seed}:{stream}:{number}".encode()).hexdigest()
        return noise[:20], noise[20:]

    def _drive(self, node: str) -> None:
        for number in itertools.count():
            started = time.time()
            try:
                error = self._request(node, number)
                self._latest[node] = Probe(node, started, time.time(), error)
                self._probe_log.add(self._latest[node])
            except OSError as failure:
                self._broken = failure
                return
            if self._stopping.wait(max(0, 1 / self._rate - (time.time() - started))):
                return

    def _request(self, node: str, number: int) -> str | None:
        """Make one request, and return its error if it failed. Only an error of the probe log is raised."""
        client = self._client
        key, value = self._row(node, number)
        try:
            if not isinstance(client, Store):
                client.probe(node)
                return None
            client.write(node, key, value)
        except Exception as error:
            return _explain(error)
        self._probe_log.add(Write(key, value, node, time.time()))
        try:
            return None if client.read(node, key) == value else NOT_READ_BACK
        except Exception as error:
            return _explain(error)


def _explain(error: Exception) -> str:
    return shorten(f"{type(error).__name__}: {error}", 200)
