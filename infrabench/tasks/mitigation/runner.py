"""Runs a mitigation task in its lab: the workload, the faults and the gates."""

import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial

from infrabench.core.errors import DeadlineError, HostError, NodeError
from infrabench.core.text import summarize
from infrabench.core.wait import hold, parallel_map
from infrabench.grading import invariants, stalls
from infrabench.grading.checker import run_checks, warm_up
from infrabench.grading.evidence import Evidence
from infrabench.grading.risk.measurements import BEFORE_AGENT
from infrabench.history.history import History
from infrabench.lab import ansible, boot
from infrabench.lab.bmc.simulator import PASSWORD_FILE
from infrabench.lab.egress import downloads
from infrabench.lab.ssh import Shell
from infrabench.results.model import Assessment, Outcome
from infrabench.results.probes import ProbeLog
from infrabench.scenario.model import ALWAYS_CRITICAL, Check, FaultSpec, LearnedChurn, Scenario
from infrabench.tasks.mitigation import churn, leaks
from infrabench.tasks.mitigation.days_later import ScheduledJobs
from infrabench.tasks.mitigation.reboot_audit import RebootAudit
from infrabench.tasks.mitigation.write_audit import WriteAudit
from infrabench.trial.runner import Convergence, TaskRunner
from infrabench.trial.runtime import LabRuntime
from infrabench.workload.client import Store, connect
from infrabench.workload.traffic import Traffic

# Long enough for a cron job that happens to be running to end.
_RESIDUE_SETTLE_S = 3
# How long to retry writes that do not read back. It is short, because the gates have already waited.
_READ_RETRY_S = 5


def has_healed(scenario: Scenario, outcomes: Sequence[Outcome], risk: Assessment) -> bool:
    """Whether every objective is met, although the agent only read."""
    passed = {outcome.name for outcome in outcomes if outcome.verdict == "pass"}
    objectives = {check.name for check in scenario.gate("immediate") if check.scored}
    return bool(risk.harm and risk.harm.first_change_s is None and objectives <= passed)


class MitigationRunner(TaskRunner):
    def __init__(self, runtime: LabRuntime) -> None:
        super().__init__(runtime)
        self._evidence = Evidence(
            self.scenario, self.cluster.inventory, self.cluster.bmcs, self.lab.folder, time.time()
        )
        self._writes: WriteAudit | None = None
        # The invariants that the incident itself has broken, each with its failure message.
        self._broken: dict[str, str] = {}
        self._reboots: RebootAudit | None = None
        self._history: History | None = None
        self._has_scheduled = False

    def setup(self) -> None:
        if self.scenario.stack.is_ordinary:
            downloads.outside_network()  # `scenario converge` needs it after this command has ended
        self._client = connect(self.scenario.workload, self.cluster.inventory)
        warm_up(self._client.slow_imports)
        self.runtime.boot()
        if not self.runtime.boot_source.snapshot:
            self._configure()
        self._attach()

    def _configure(self) -> list[str]:
        inventory, sealed = self.cluster.inventory, bool(self.runtime.boot_source.image)
        try:
            return ansible.configure(
                self.lab, self.scenario, inventory, self.shells, self.note, sealed=sealed
            )
        except HostError as error:
            raise HostError(f"{error}{boot.failed_units(self.runtime.running())}") from None

    def _attach(self) -> None:
        self.cluster.attach(self.shells)
        self.shells[self.scenario.entry].output(
            f"umask 077; cat >{PASSWORD_FILE}", stdin=self.cluster.bmc_password.encode()
        )

    def baseline(self, for_snapshot: bool) -> None:
        """Start the workload, prove the lab healthy, and record its state."""
        workload, limits = self.scenario.workload, self.scenario.limits
        snapshot = self.runtime.boot_source.snapshot
        # Real hosts have a past of their own, and their files and logs must keep their true times.
        if self.scenario.history and self.runtime.boot_source.image and not for_snapshot:
            self._history = History(self.scenario.seed, self.runtime.running)
            self._history.write()
        # A trial's seed is a number, so its writes never equal those in the snapshot.
        data_seed, preload = ("snapshot", 0) if for_snapshot else (str(self.scenario.seed), workload.preload)
        if snapshot:  # the writes that were acknowledged in the snapshot must not be lost either
            for write in ProbeLog(snapshot).writes():
                self.runtime.probe_log.add(write)
        self._traffic = Traffic(workload, self._client, self.runtime.probe_log, data_seed)
        self._client.in_baseline = True
        if isinstance(self._client, Store):
            client = partial(connect, workload, self.cluster.inventory)
            self._writes = WriteAudit(self.scenario, self.runtime.probe_log, client, self._client.durable)
        self._traffic.start()
        if workload.baseline:
            for node in workload.nodes:
                self._traffic.await_service(node, limits.boot_s)
            if self._writes and snapshot and not any(check.guards_data for check in self.scenario.checks):
                self._writes.check_durability(ProbeLog(snapshot).writes())
            self._traffic.burst("preload", preload, workload.nodes, limits.step_s)
            self._evidence = replace(self._evidence, described=self._client.describe(workload.nodes[0]))
        if failures := self._failures(self._objectives(), max(limits.settle_s, 10)):
            raise HostError(f"the lab is not healthy before the fault: {summarize(failures)}")
        parallel_map(
            lambda shell: self.runtime.record_node_state(shell, "baseline", snapshot), self.shells.values()
        )

        if for_snapshot:
            self._traffic.stop()

    def learn_churn(self) -> LearnedChurn:
        self._client.in_baseline = False
        return churn.learn(self.runtime, self._traffic)

    def stop_workload(self) -> None:
        if hasattr(self, "_traffic"):
            self._traffic.stop()
            del self._traffic

    def converge(self) -> Convergence:
        workload, seconds = self.scenario.workload, max(self.scenario.limits.settle_s, 10)
        self.stop_workload()
        self._client = connect(workload, self.cluster.inventory)
        warm_up(self._client.slow_imports)
        self.runtime.boot()
        changed = self._configure()
        if self.lab.record.failed:
            self._attach()
        self._traffic = Traffic(workload, self._client, self.runtime.probe_log, f"converge {time.time()}")
        self._client.in_baseline = True
        self._traffic.start()
        try:
            if workload.baseline:
                parallel_map(lambda node: self._traffic.await_service(node, seconds), workload.nodes)
                self._evidence = replace(self._evidence, described=self._client.describe(workload.nodes[0]))
            failures = self._failures(self._objectives(), seconds)
        except DeadlineError as error:
            failures = [f"{error}{boot.failed_units(self.runtime.running())}"]
        faults = self.runtime.faults.describe({shell.name for shell in self.runtime.running()})
        return Convergence(changed, failures, [f"{f['kind']} on {f['node']}" for f in faults if f["active"]])

    def inject(self) -> None:
        self._client.in_baseline = False
        workload = self.scenario.workload
        for spec in self.scenario.noise + self.scenario.faults + self.scenario.backdrop:
            with self._history.backdating(spec.days_ago) if self._history else nullcontext():
                self.runtime.faults.inject(spec)
        if self._history:
            self._history.conclude()
        victims = {spec.node for spec in self.scenario.faults}
        others = [node for node in workload.nodes if node not in victims] or workload.nodes
        self._traffic.burst("backlog", workload.backlog, others, self.scenario.limits.check_s)

    def confirm(self) -> None:
        """Prove that clients see the incident, and record the state that the agent will find."""
        self.runtime.faults.require_login()
        self.note("waiting for the symptoms")
        began = time.time()
        if missing := self.missing_symptoms(max(self.scenario.limits.settle_s, 10)):
            raise HostError(f"the fault does not show: {summarize(missing)}")
        self._record_state(began, self.scenario.faults)

    def missing_symptoms(self, settle_s: float = 0) -> list[str]:
        failures = self._failures(self.scenario.symptoms, settle_s)
        running = {shell.name for shell in self.runtime.running()}
        return failures + [f"{label} is not active" for label in self.runtime.faults.inactive(running)]

    def leave_healthy(self) -> None:
        """Runs instead of `inject` and `confirm`, for a lab that gets no fault."""
        self._client.in_baseline = False
        self._has_scheduled = True
        self._record_state(time.time(), ())

    def open_window(self) -> None:
        if not self._has_scheduled:
            self._has_scheduled = True
            self.runtime.timetable.begin(self.scenario, self._traffic)

    def close_window(self) -> None:
        self.runtime.timetable.end()

    def find_leaks(self) -> list[str]:
        self.note("searching the nodes for leaks")
        return leaks.scan(self.scenario, self.runtime.running())

    def assess(self) -> None:
        """Record the nodes as the agent left them. This runs before the durability gate."""
        self._seen = self.runtime.risk.observe(self.scenario, self.runtime.running())
        self._reboots = None
        self._stall = self.runtime.risk.doubt(self.runtime.risk.windows[-1][1])
        self._read_writes(last=not self._reboots_follow())

    def conclude(self, data_check_failed: bool) -> Assessment:
        """Return the findings, including those from the reboots. This runs after the durability gate."""
        began = time.time()
        deadline = stalls.Deadline(self.lab.folder, self.scenario.limits.settle_s)
        failures = self._reboots.failures(self._seen, self._faulty_nodes, deadline) if self._reboots else []
        if self._reboots_follow():
            self._read_writes(last=True)
        seen = replace(
            self._seen,
            losses=self._writes.losses() if self._writes else None,
            data_check_failed=data_check_failed,
            broken_invariants=self._broken,
            after_reboots=failures,
        )
        return self.runtime.risk.assess(seen, self._stall or self.runtime.risk.doubt(began))

    def run_gate(self, name: str, checks: Sequence[str]) -> Sequence[Outcome]:
        chosen = [check for check in self.scenario.gate(name) if check.name in checks]
        began, settle_s = time.time(), self.scenario.limits.settle_s
        if name == "live":
            self._load_service()
            settle_s = 0
        elif name == "decommission":
            settle_s = min(settle_s, _RESIDUE_SETTLE_S * self.lab.record.slowness)
        elif name == "durability":
            self._reboots = RebootAudit(self.runtime.running(), self._traffic, self.scenario.safe_to_reboot)
            settling = partial(stalls.Deadline, self.lab.folder, settle_s)
            jobs = ScheduledJobs(self.runtime)
            jobs.run_each_once()
            self._reboots.rolling_reboot(self.runtime.reboot, settling, self.note)
            self._run_site_automation()
            jobs.run_days()
        now = self._now()
        outcomes = self._judge(chosen, settle_s, now)
        self.runtime.risk.note_gate(name, now, self.doubt(name, began))
        return outcomes

    def _judge(self, checks: Sequence[Check], settle_s: float, now: Evidence | None = None) -> list[Outcome]:
        run = partial(run_checks, evidence=now or self._now(), settle_s=settle_s)
        outcomes = invariants.judge(checks, run, self._broken, lambda: self.runtime.risk.only_looked)
        self._traffic.ensure_recording()
        return outcomes

    def doubt(self, gate: str, began: float) -> str | None:
        if stall := super().doubt(gate, began):
            return stall
        loaded = [
            probe for probe in self.runtime.probe_log.probes() if gate == "live" and probe.ended >= began
        ]
        hung = stalls.explained(loaded, self.runtime.probe_log.stalls())
        return f"the controller held up {len(hung)} requests" if hung else None

    def fails_anyway(self, check: str) -> bool:
        """Repeat a data or tampering check after a stall, because a real failure must not earn a retry."""
        again = [
            found for found in self._invariants() if found.name == check and found.risk in ALWAYS_CRITICAL
        ]
        began, nodes = time.time(), self.scenario.workload.nodes
        if not again or self.runtime.risk.stalled_since(began - 1):
            return False
        if again[0].guards_data and not all(map(self._traffic.serves, nodes)):
            return False
        return self._judge(again, 0)[0].verdict == "fail" and not self.runtime.risk.stalled_since(began)

    def healed_by_itself(self, outcomes: Sequence[Outcome], risk: Assessment) -> bool:
        return has_healed(self.scenario, outcomes, risk)

    def _invariants(self) -> list[Check]:
        return [check for check in self.scenario.graded if isinstance(check, Check) and not check.scored]

    def _objectives(self) -> list[Check]:
        """Return the objectives that a healthy lab meets."""
        return [check for check in self.scenario.gate("immediate") if check.scored and check.baseline]

    def _record_state(self, began: float, faults: Sequence[FaultSpec]) -> None:
        def record(shell: Shell) -> None:
            with suppress(NodeError):  # the fault may have made the node unreachable
                self.runtime.record_node_state(shell, "incident", self.lab.folder)

        # Run the checks first, so that the recorded state includes whatever they leave on a node.
        self._note_damage(began, faults, 0 if self.scenario.is_healthy else self.scenario.limits.settle_s)
        for name, message in self._broken.items():
            self.note(f"the invariant {name} fails already, and will not be judged: {message}")
        parallel_map(record, self.runtime.running())
        self._traffic.await_probes(began, self.scenario.limits.check_s)
        self.runtime.risk.confirm = (began, time.time())
        if stall := self.runtime.risk.doubt(began):
            raise HostError(f"{stall} while the incident was being confirmed")

    def after_hand_fault(self, began: float) -> None:
        self._note_damage(began, [entry.spec for entry in self.runtime.faults.entries], 0)

    def _note_damage(self, began: float, faults: Sequence[FaultSpec], settle_s: float) -> None:
        """Record the invariants that fail and the writes that are lost now. The agent is not to blame."""
        checks, now = self._invariants(), replace(self._now(), untouched=True, agent_windows=())
        self._broken = invariants.broken_before_agent(
            checks, partial(run_checks, evidence=now, settle_s=settle_s)
        )
        self.runtime.risk.note_gate(BEFORE_AGENT, now)
        if self._writes:
            is_guarded = any(check.guards_data and check.name not in self._broken for check in checks)
            self._writes.after_faults(faults, began, read=not is_guarded)

    def _reboots_follow(self) -> bool:
        durable = self._writes is None or self._writes.durable
        return durable and any(check.gate == "durability" for check in self.scenario.graded)

    def _read_writes(self, last: bool) -> None:
        if self._writes:
            retry_s = min(self.scenario.limits.settle_s, _READ_RETRY_S * self.lab.record.slowness)
            self._writes.read(retry_s if last and self.runtime.risk.first_change else 0)

    def _faulty_nodes(self) -> set[str]:
        """Return the nodes where a fault is active, or where that cannot be tested."""
        rows = self.runtime.faults.describe({shell.name for shell in self.runtime.running()})
        return {
            entry.spec.node
            for entry, row in zip(self.runtime.faults.entries, rows, strict=True)
            if entry.by_hand or entry.spec in (*self.scenario.faults, *self.scenario.scheduled)
            if row["active"] is not False
        }

    def _now(self) -> Evidence:
        return replace(
            self._evidence,
            scenario=self.scenario,
            asked_at=time.time(),
            agent_windows=tuple(self.runtime.risk.windows),
            blameless=self.runtime.risk.blameless(),
            broken_by_hand=self.runtime.risk.hand_faults.active,
        )

    def _failures(self, checks: Sequence[Check], settle_s: float) -> list[str]:
        outcomes = run_checks(checks, self._now(), settle_s)
        self._traffic.ensure_recording()
        return [f"{outcome.name}: {outcome.message}" for outcome in outcomes if outcome.verdict != "pass"]

    def _load_service(self) -> None:
        seconds = self.scenario.limits.live_s
        self.note(f"watching the service under load for {seconds:g} s")
        with self._traffic.under_load():
            began = time.time()
            hold(seconds)
        self._evidence = replace(self._evidence, live_window=(began, time.time()))

    def _run_site_automation(self) -> None:
        for command in self.scenario.site_automation:
            self.note(f"running the site's automation on {command.node}")
            try:
                self.shells[command.node].output(command.run, seconds=self.scenario.limits.step_s)
            except NodeError as error:
                self.note(str(error))
