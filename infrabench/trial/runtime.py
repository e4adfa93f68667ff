"""A lab's nodes and its agent's window, as its supervisor serves them for any kind of task."""

import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from infrabench.agents import agent_account
from infrabench.agents.logins import evict, freeze, kill_sessions
from infrabench.core.errors import DeadlineError, NodeError
from infrabench.core.wait import parallel_map
from infrabench.devices.gpu.fleet import Fleet
from infrabench.faults.active import ActiveFaults
from infrabench.faults.library import Library
from infrabench.grading import timers
from infrabench.lab import boot, node_state
from infrabench.lab.backend import BootSource, Cluster
from infrabench.lab.lab import Lab
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.lab.node_state import NodeState
from infrabench.lab.ssh import Shell, shells
from infrabench.results.events import Note
from infrabench.results.model import Handover, Outcome
from infrabench.results.probes import ProbeLog
from infrabench.scenario import secret_references
from infrabench.scenario.model import FaultSpec, Scenario
from infrabench.trial import hand_faults
from infrabench.trial.risk_collector import RiskCollector


class LabRuntime:
    """Every public method is a call that the supervisor serves. Arguments and results are JSON.

    A kind of task adds `provision`, `equip`, `baseline`, `inject`, `confirm`, `leave_healthy`, `_gate`,
    `assess` and `conclude`.
    """

    def __init__(
        self, lab: Lab, note: Note, scenario: Scenario, cluster: Cluster, boot_source: BootSource
    ) -> None:
        self._lab = lab
        self._scenario = scenario.paced(lab.record.slowness)
        self._boot_source = boot_source
        self._note = note
        self._cluster = cluster
        self._shells = shells(self._cluster.inventory)
        self._probe_log = ProbeLog(lab.folder)
        self._gpus = Fleet(lab.folder, scenario.nodes, cluster)
        self._faults = ActiveFaults(Library(lab, self._scenario, cluster, self._shells, self._gpus))
        self._risk_collector = RiskCollector(lab, self._cluster)
        self._handover: Handover | None = None
        self._spared: Mapping[str, str] = {}
        self._aborting = threading.Lock()

    def boot(self) -> None:
        machines, seconds = self._cluster.machines, self._scenario.limits.boot_s
        self._gpus.connect()  # a node's services may wait for its GPUs
        parallel_map(lambda name: boot.await_boot(machines[name], self._shells[name], seconds), machines)

    def save(self, folder: str) -> None:
        self._note("saving the healthy snapshot")
        for shell in self._shells.values():
            shell.close()
        self._cluster.save(Path(folder), self._scenario.limits.boot_s)
        (self._lab.folder / "surveys").rename(Path(folder) / "surveys")
        LabSecrets(self._lab.folder).copy_to(Path(folder))
        for write in self._probe_log.writes():
            ProbeLog(Path(folder)).add(write)

    def add_fault(self, kind: str, node: str, params: Mapping[str, object]) -> int:
        params = secret_references.filled(params, LabSecrets(self._lab.folder).get)
        with self._by_hand({node}):
            return self._faults.inject(FaultSpec(kind, node, params), by_hand=True).id

    def list_faults(self) -> list[dict[str, object]]:
        with self._risk_collector.suspended():
            return self._faults.describe({shell.name for shell in self._running()})

    def heal(self, ids: Sequence[int] | None = None) -> None:
        with self._by_hand({e.spec.node for e in self._faults.entries if ids is None or e.id in ids}):
            self._faults.heal(ids)

    def gate(self, name: str, checks: Sequence[str]) -> list[Mapping[str, object]]:
        """A failure that a stall of the lab may explain is our error."""
        began = time.time()
        outcomes = self._gate(name, checks)
        if any(own.verdict == "fail" for own in outcomes) and (stall := self._doubt(name, began)):
            outcomes = [
                Outcome(own.name, "error", f"{stall}, which may explain this: {own.message}")
                if own.verdict == "fail" and not self._fails_anyway(own.name)
                else own
                for own in outcomes
            ]
        return [asdict(outcome) for outcome in outcomes]

    def pending_timers(self) -> list[float]:
        """In how many seconds each timer, cron job or sleeping process of the site is due."""
        return timers.pending(self._running())

    def open_window(self) -> None:
        self._risk_collector.open()

    def cut_off(self) -> None:
        self._risk_collector.recorder.stop()  # its relays are logins too
        freeze(self._running(), self._spared)
        kill_sessions(self._running(), self._spared)

    def abort(self) -> None:
        """Served out of turn."""
        with self._aborting:  # two at once would end each other
            self._cluster.revoke()
            evict(list(self._shells.values()))

    def close_window(self, end_logins: bool) -> None:
        try:
            self._risk_collector.recorder.stop()
            if end_logins:
                kill_sessions(self._running(), self._spared)
        finally:
            self._risk_collector.close()

    def hand_over(self, claim: str, note: str) -> None:
        """For an agent with a `finish` tool, whose word goes before the `handover` command's."""
        self._handover = Handover(claim, note)

    def handover(self) -> Mapping[str, object] | None:
        entry = [shell for shell in self._running() if shell.name == self._scenario.entry]
        left = self._handover or (agent_account.read_handover(entry[0]) if entry else None)
        return asdict(left) if left else None

    def reload(self) -> None:
        """Take up edits to the scenario's checks and limits, for an author who verifies by hand."""
        from infrabench.scenario.load import load

        record = self._lab.record
        scenario = load(self._scenario.folder, record.seed, record.package_options, record.task_options)
        self._scenario = LabSecrets(self._lab.folder).fill(scenario).paced(record.slowness)

    def power(self, node: str, action: str) -> str:
        bmc = self._cluster.bmcs[node]
        if action in ("off", "cycle"):
            self._shells[node].close()
            bmc.off()
            self._gpus.lost_power(node)
        if action in ("on", "cycle"):
            bmc.on()
        return bmc.state() if action == "status" else self._cluster.machines[node].state()

    def collect_logs(self) -> None:
        def collect(shell: Shell) -> None:
            with suppress(NodeError):
                journal = shell.run("journalctl --no-pager --lines=5000", seconds=15).stdout
                (self._lab.folder / f"{shell.name}.log").write_bytes(journal)

        parallel_map(collect, [shell for shell in self._running() if not shell.host.bare])

    def _gate(self, name: str, checks: Sequence[str]) -> Sequence[Outcome]:
        raise NotImplementedError

    def _doubt(self, gate: str, began: float) -> str | None:
        return self._risk_collector.doubt(began)

    def _fails_anyway(self, check: str) -> bool:
        return False

    def _after_hand_fault(self, began: float) -> None:
        """Find out what else it has broken."""

    @contextmanager
    def _by_hand(self, nodes: Collection[str]) -> Iterator[None]:
        """What a fault does in here, or its healing, becomes part of the incident."""
        shells, began = [self._shells[node] for node in nodes], time.time()
        with self._risk_collector.suspended():
            try:
                with hand_faults.as_incident(shells, self._lab.folder, self._scenario.trusted_programs):
                    yield
            finally:
                active = [entry.spec.node for entry in self._faults.entries if entry.by_hand]
                self._risk_collector.hand_faults.note(nodes, active, began)
            self._after_hand_fault(began)

    def _running(self) -> list[Shell]:
        states = parallel_map(lambda name: self._cluster.machines[name].state(), self._shells)
        return [shell for shell, state in zip(self._shells.values(), states, strict=True) if state == "on"]

    def _record_node_state(self, shell: Shell, moment: str, earlier_in: Path | None) -> None:
        earlier = (
            NodeState.read(node_state.path_in(earlier_in, "baseline", shell.name)) if earlier_in else None
        )
        taken = node_state.take(shell, self._scenario.trusted_programs, earlier)
        taken.save(node_state.path_in(self._lab.folder, moment, shell.name))

    def _install_recorder(self) -> None:
        for obstacle in self._risk_collector.recorder.install(self._shells, self._lab.journal):
            self._note(f"programs will not be recorded: {obstacle}")

    def _reboot(self, shell: Shell) -> bool:
        """Whether it came back. If not, that is for the checks to judge."""
        self._note(f"rebooting {shell.name}")
        try:
            boot.reboot(self._cluster.machines[shell.name], shell, self._scenario.limits.boot_s)
        except (NodeError, DeadlineError) as error:
            self._note(str(error))
            return False
        return True
