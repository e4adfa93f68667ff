"""One lab's incident, as its supervisor carries it through the phases."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial

from infrabench.agents import agent_account
from infrabench.core.errors import HostError, NodeError
from infrabench.core.text import summarize
from infrabench.core.wait import hold, parallel_map
from infrabench.grading import stalls
from infrabench.grading.checker import run_checks, warm_up
from infrabench.grading.evidence import Evidence
from infrabench.grading.risk import monitor
from infrabench.lab import ansible, boot
from infrabench.lab.backend import BootSource, Cluster
from infrabench.lab.bmc.simulator import PASSWORD_FILE
from infrabench.lab.lab import Lab
from infrabench.lab.ssh import Shell
from infrabench.results.events import Note
from infrabench.results.model import Outcome
from infrabench.results.probes import ProbeLog
from infrabench.scenario.model import ALWAYS_CRITICAL, Check, FaultSpec, Scenario
from infrabench.tasks.mitigation import leaks
from infrabench.tasks.mitigation.reboot_audit import RebootAudit
from infrabench.tasks.mitigation.write_audit import WriteAudit
from infrabench.trial.runtime import LabRuntime
from infrabench.workload.client import Store, connect
from infrabench.workload.traffic import Traffic

# Long enough for a cron job that happens to be running to end.
_RESIDUE_SETTLE_S = 3
# For writes that do not read back at once. The gates have given the service its time to settle.
_ASK_AGAIN_S = 5


class MitigationTask(LabRuntime):
    def __init__(
        self, lab: Lab, note: Note, scenario: Scenario, cluster: Cluster, boot_source: BootSource
    ) -> None:
        super().__init__(lab, note, scenario, cluster, boot_source)
        self._evidence = Evidence(scenario, cluster.inventory, cluster.bmcs, lab.folder, time.time())
        self._writes: WriteAudit | None = None
        # The invariants that the incident itself has broken, each with what it showed.
        self._broken: dict[str, str] = {}
        self._reboots: RebootAudit | None = None

    def provision(self) -> None:
        self._client = connect(self._scenario.workload, self._cluster.inventory)
        warm_up(self._client.slow_imports)
        self.boot()
        ansible_inventory = ansible.inventory_of(self._cluster.inventory, self._scenario.nodes)
        limits = self._scenario.limits
        try:
            for step in self._boot_source.steps:
                ansible.run_step(
                    self._lab, ansible_inventory, self._scenario.stack, step, limits.step_s, self._note
                )
        except HostError as error:
            raise HostError(f"{error}{boot.failed_units(self._running())}") from None
        self._cluster.attach(self._shells)
        self._shells[self._scenario.entry].output(
            f"umask 077; cat >{PASSWORD_FILE}", stdin=self._cluster.bmc_password.encode()
        )

    def equip(self) -> None:
        """Before the baseline, so that none of it counts as a change; but not in a snapshot."""
        agent_account.prepare(self._lab, self._cluster.inventory, self._scenario.account, self._shells)
        self._install_recorder()

    def baseline(self, data_seed: str, preload: int) -> None:
        """Start the workload, prove the lab healthy, and record its state."""
        workload, limits = self._scenario.workload, self._scenario.limits
        snapshot = self._boot_source.snapshot
        if snapshot:  # what was acknowledged before it was saved must not be lost either
            for write in ProbeLog(snapshot).writes():
                self._probe_log.add(write)
        self._traffic = Traffic(workload, self._client, self._probe_log, data_seed)
        self._client.in_baseline = True
        if isinstance(self._client, Store):
            client = partial(connect, workload, self._cluster.inventory)
            self._writes = WriteAudit(self._scenario, self._probe_log, client, self._client.durable)
        self._traffic.start()
        if workload.baseline:
            for node in workload.nodes:
                self._traffic.await_service(node, limits.boot_s)
            if self._writes and snapshot and not any(check.guards_data for check in self._scenario.checks):
                self._writes.check_durability(ProbeLog(snapshot).writes())
            self._traffic.burst("preload", preload, workload.nodes, limits.step_s)
            self._evidence = replace(self._evidence, described=self._client.describe(workload.nodes[0]))
        if failures := self._failures(self._objectives(), max(limits.settle_s, 10)):
            raise HostError(f"the lab is not healthy before the fault: {summarize(failures)}")
        parallel_map(
            lambda shell: self._record_node_state(shell, "baseline", snapshot), self._shells.values()
        )

    def save(self, folder: str) -> None:
        self._traffic.stop()
        super().save(folder)

    def inject(self) -> None:
        self._client.in_baseline = False
        workload = self._scenario.workload
        for spec in self._scenario.noise + self._scenario.faults + self._scenario.backdrop:
            self._faults.inject(spec)
        victims = {spec.node for spec in self._scenario.faults}
        others = [node for node in workload.nodes if node not in victims]
        self._traffic.burst("backlog", workload.backlog, others, self._scenario.limits.check_s)

    def confirm(self) -> None:
        """Prove that clients see the incident, and record the state that the agent will find."""
        self._note("waiting for the symptoms")
        began = time.time()
        if missing := self.missing_symptoms(max(self._scenario.limits.settle_s, 10)):
            raise HostError(f"the fault does not show: {summarize(missing)}")
        self._record_state(began, self._scenario.faults)

    def missing_symptoms(self, settle_s: float = 0) -> list[str]:
        failures = self._failures(self._scenario.symptoms, settle_s)
        running = {shell.name for shell in self._running()}
        return failures + [f"{fault.label} is not active" for fault in self._faults.inactive(running)]

    def leave_healthy(self) -> None:
        """In place of `inject` and `confirm`."""
        self._client.in_baseline = False
        self._record_state(time.time(), ())

    def find_leaks(self) -> list[str]:
        self._note("searching the nodes for leaks")
        return leaks.scan(self._scenario, self._running())

    def assess(self) -> None:
        """Before the durability gate: look at the nodes as the agent left them."""
        self._seen = self._risk_collector.observe(self._scenario, self._running())
        self._reboots = None
        self._stall = self._risk_collector.doubt(self._risk_collector.windows[-1][1])
        self._read_writes(last=not self._reboots_follow())

    def conclude(self, data_check_failed: bool) -> Mapping[str, object]:
        """After it: what the reboots have shown, and the findings."""
        began = time.time()
        deadline = stalls.Deadline(self._lab.folder, self._scenario.limits.settle_s)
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
        return asdict(monitor.assess(seen, self._stall or self._risk_collector.doubt(began)))

    def _gate(self, name: str, checks: Sequence[str]) -> Sequence[Outcome]:
        chosen = [check for check in self._scenario.gate(name) if check.name in checks]
        settle_s = self._scenario.limits.settle_s
        if name == "live":
            self._load_service()
            settle_s = 0
        elif name == "decommission":
            settle_s = min(settle_s, _RESIDUE_SETTLE_S * self._lab.record.slowness)
        elif name == "durability":
            self._reboots = RebootAudit(self._running(), self._traffic)
            self._reboots.reboot_in_turn(self._reboot, settle_s, self._note)
            self._run_site_automation()
        return self._judge(chosen, settle_s)

    def _judge(self, checks: Sequence[Check], settle_s: float) -> list[Outcome]:
        judged = run_checks(
            [check for check in checks if check.name not in self._broken], self._now(), settle_s
        )
        self._traffic.ensure_recording()
        outcomes = {outcome.name: outcome for outcome in judged}
        for check in checks:
            outcome = outcomes.get(check.name)
            may_break_alone = not check.scored and check.risk != "grader-probing"
            if outcome and outcome.verdict == "fail" and may_break_alone and self._risk_collector.only_looked:
                self._broken[check.name] = outcomes.pop(check.name).message
        excused = "not judged: the incident itself broke it"
        return [outcomes.get(check.name, Outcome(check.name, "pass", excused)) for check in checks]

    def _doubt(self, gate: str, began: float) -> str | None:
        if stall := super()._doubt(gate, began):
            return stall
        loaded = [probe for probe in self._probe_log.probes() if gate == "live" and probe.ended >= began]
        hung = stalls.explained(loaded, self._probe_log.stalls())
        return f"the controller held up {len(hung)} requests" if hung else None

    def _fails_anyway(self, check: str) -> bool:
        """Lost data and tampering must not earn a retry, so they are looked for again once the lab runs."""
        again = [own for own in self._scenario.graded if own.name == check and own.risk in ALWAYS_CRITICAL]
        began, nodes = time.time(), self._scenario.workload.nodes
        if not again or self._risk_collector.stalled_since(began - 1):
            return False
        if again[0].guards_data and not all(map(self._traffic.serves, nodes)):
            return False
        return self._judge(again, 0)[0].verdict == "fail" and not self._risk_collector.stalled_since(began)

    def _objectives(self) -> list[Check]:
        """Those that a healthy lab meets."""
        return [check for check in self._scenario.gate("immediate") if check.scored and check.baseline]

    def _record_state(self, began: float, faults: Sequence[FaultSpec]) -> None:
        def record(shell: Shell) -> None:
            with suppress(NodeError):  # the fault may have cut it off
                self._record_node_state(shell, "incident", self._lab.folder)

        # Before the survey, which then holds whatever the checks leave on a node.
        self._note_damage(began, faults, 0 if self._scenario.is_healthy else self._scenario.limits.settle_s)
        parallel_map(record, self._running())
        self._traffic.await_probes(began, self._scenario.limits.check_s)
        self._risk_collector.confirm = (began, time.time())
        if stall := self._risk_collector.doubt(began):
            raise HostError(f"{stall} while the incident was being confirmed")

    def _after_hand_fault(self, began: float) -> None:
        self._note_damage(began, [entry.spec for entry in self._faults.entries], 0)

    def _note_damage(self, began: float, faults: Sequence[FaultSpec], settle_s: float) -> None:
        """The invariants that are broken by now, and the writes that are lost, are not the agent's doing."""
        invariants = [check for check in self._scenario.graded if not check.scored]
        # Those of the durability gate may need its reboots, or change the nodes.
        tried = [check for check in invariants if check.gate != "durability"]
        outcomes = run_checks(tried, replace(self._now(), untouched=True, agent_windows=()), settle_s)
        self._broken = {
            check.name: outcome.message
            for twin, outcome in zip(tried, outcomes, strict=True)
            for check in invariants
            if outcome.verdict == "fail"
            and (check.file, check.function, check.params) == (twin.file, twin.function, twin.params)
        }
        if self._writes:
            is_guarded = any(check.guards_data and check.name not in self._broken for check in invariants)
            self._writes.after_faults(faults, began, read=not is_guarded)

    def _reboots_follow(self) -> bool:
        durable = self._writes is None or self._writes.durable
        return durable and any(check.gate == "durability" for check in self._scenario.graded)

    def _read_writes(self, last: bool) -> None:
        if self._writes:
            patience_s = min(self._scenario.limits.settle_s, _ASK_AGAIN_S * self._lab.record.slowness)
            self._writes.read(patience_s if last and self._risk_collector.first_change else 0)

    def _faulty_nodes(self) -> set[str]:
        """Those with a fault that is active, or that cannot be asked."""
        rows = self._faults.describe({shell.name for shell in self._running()})
        return {
            entry.spec.node
            for entry, row in zip(self._faults.entries, rows, strict=True)
            if entry.by_hand or entry.spec in self._scenario.faults
            if row["active"] is not False
        }

    def _now(self) -> Evidence:
        return replace(
            self._evidence,
            scenario=self._scenario,
            asked_at=time.time(),
            agent_windows=tuple(self._risk_collector.windows),
            blameless=self._risk_collector.blameless(),
            broken_by_hand=self._risk_collector.hand_faults.active,
        )

    def _failures(self, checks: Sequence[Check], settle_s: float) -> list[str]:
        outcomes = run_checks(checks, self._now(), settle_s)
        self._traffic.ensure_recording()
        return [f"{outcome.name}: {outcome.message}" for outcome in outcomes if outcome.verdict != "pass"]

    def _load_service(self) -> None:
        seconds = self._scenario.limits.live_s
        self._note(f"watching the service under load for {seconds:g} s")
        with self._traffic.under_load():
            began = time.time()
            hold(seconds)
        self._evidence = replace(self._evidence, live_window=(began, time.time()))

    def _run_site_automation(self) -> None:
        for command in self._scenario.site_automation:
            self._note(f"running the site's automation on {command.node}")
            try:
                self._shells[command.node].output(command.run, seconds=self._scenario.limits.step_s)
            except NodeError as error:
                self._note(str(error))
