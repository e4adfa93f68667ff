"""One lab's incident, as its supervisor carries it through the phases."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from infrabench.agents import welcome
from infrabench.core.errors import DeadlineError, HostError, NodeError
from infrabench.core.text import some
from infrabench.core.wait import hold, side_by_side
from infrabench.grading import leaks
from infrabench.grading.checker import run_checks, warm_up
from infrabench.grading.evidence import Evidence
from infrabench.lab import ansible, boot
from infrabench.lab.backend import Cluster, Origin
from infrabench.lab.bmc.simulator import PASSWORD_FILE
from infrabench.lab.lab import Lab
from infrabench.lab.ssh import Shell
from infrabench.results.events import Note
from infrabench.results.probes import Ledger
from infrabench.scenario.model import Check, Scenario
from infrabench.trial.scene import Scene
from infrabench.workload.client import connect
from infrabench.workload.traffic import Traffic

# Long enough for a cron job that happens to be running to end.
_RESIDUE_SETTLE_S = 3


class Incident(Scene):
    def __init__(self, lab: Lab, note: Note, scenario: Scenario, cluster: Cluster, origin: Origin) -> None:
        super().__init__(lab, note, scenario, cluster, origin)
        self._evidence = Evidence(scenario, cluster.site, cluster.bmcs, lab.folder, time.time())

    def provision(self) -> None:
        self._client = connect(self._scenario.workload, self._cluster.site)
        warm_up(self._client.slow_imports)
        self.boot()
        inventory = ansible.site_inventory(self._cluster.site, self._scenario.nodes)
        limits = self._scenario.limits
        try:
            for step in self._origin.steps:
                ansible.run_step(self._lab, inventory, self._scenario.stack, step, limits.step_s, self._note)
        except HostError as error:
            raise HostError(f"{error}{boot.failed_units(self._running())}") from None
        self._cluster.attach(self._shells)
        self._shells[self._scenario.entry].output(
            f"umask 077; cat >{PASSWORD_FILE}", stdin=self._cluster.bmc_password.encode()
        )

    def equip(self) -> None:
        """Before the baseline, so that none of it counts as a change; but not in a snapshot."""
        welcome.prepare(self._lab, self._cluster.site, self._scenario.account, self._shells)
        self._install_recorder()

    def baseline(self, data_seed: str, preload: int) -> None:
        """Start the workload, prove the lab healthy, and record its state."""
        workload, limits = self._scenario.workload, self._scenario.limits
        snapshot = self._origin.snapshot
        if snapshot:  # what was acknowledged before it was saved must not be lost either
            for write in Ledger(snapshot).writes():
                self._ledger.add(write)
        self._traffic = Traffic(workload, self._client, self._ledger, data_seed)
        self._client.in_baseline = True
        self._traffic.start()
        if workload.baseline:
            for node in workload.nodes:
                self._traffic.await_service(node, limits.boot_s)
            self._traffic.burst("preload", preload, workload.nodes, limits.step_s)
            self._evidence = replace(self._evidence, described=self._client.describe(workload.nodes[0]))
        if failures := self._failures(self._objectives(), max(limits.settle_s, 10)):
            raise HostError(f"the lab is not healthy before the fault: {some(failures)}")
        side_by_side(lambda shell: self._survey(shell, "baseline", snapshot), self._shells.values())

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
            raise HostError(f"the fault does not show: {some(missing)}")
        self._record_state(began)

    def missing_symptoms(self, settle_s: float = 0) -> list[str]:
        failures = self._failures(self._scenario.symptoms, settle_s)
        running = {shell.name for shell in self._running()}
        return failures + [f"{fault.label} is not active" for fault in self._faults.inactive(running)]

    def leave_healthy(self) -> None:
        """In place of `inject` and `confirm`."""
        self._client.in_baseline = False
        self._record_state(time.time())

    def find_leaks(self) -> list[str]:
        self._note("searching the nodes for leaks")
        return leaks.scan(self._scenario, self._running())

    def assess(self, data_check_failed: bool) -> Mapping[str, object]:
        return asdict(self._watch.assess(self._scenario, self._running(), self._client, data_check_failed))

    def gate(self, name: str, checks: Sequence[str]) -> list[Mapping[str, object]]:
        chosen = [check for check in self._scenario.gate(name) if check.name in checks]
        settle_s = self._scenario.limits.settle_s
        if name == "live":
            self._load_service()
            settle_s = 0
        elif name == "decommission":
            settle_s = min(settle_s, _RESIDUE_SETTLE_S * self._lab.record.slowness)
        elif name == "durability":
            self._reboot_in_turn()
            self._run_site_automation()
        outcomes = run_checks(chosen, self._now(), settle_s)
        self._traffic.ensure_recording()
        return [asdict(outcome) for outcome in outcomes]

    def _objectives(self) -> list[Check]:
        """Those that a healthy lab meets."""
        return [check for check in self._scenario.gate("immediate") if check.scored and check.baseline]

    def _record_state(self, began: float) -> None:
        def record(shell: Shell) -> None:
            with suppress(NodeError):  # the fault may have cut it off
                self._survey(shell, "incident", self._lab.folder)

        side_by_side(record, self._running())
        self._traffic.await_probes(began, self._scenario.limits.check_s)
        self._watch.confirmed((began, time.time()), self._scenario, self._client)

    def _now(self) -> Evidence:
        return replace(
            self._evidence,
            scenario=self._scenario,
            asked_at=time.time(),
            agent_windows=tuple(self._watch.windows),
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

    def _reboot_in_turn(self) -> None:
        """As a careful operator would: the next node goes down only once this one serves again."""
        served = [node for node in self._shells if self._traffic.serves(node)]
        for shell in self._running():
            try:
                if self._reboot(shell) and shell.name in served:
                    self._traffic.await_service(shell.name, self._scenario.limits.settle_s)
            except (NodeError, DeadlineError) as error:
                self._note(str(error))  # for the checks to judge

    def _run_site_automation(self) -> None:
        for command in self._scenario.site_automation:
            self._note(f"running the site's automation on {command.node}")
            try:
                self._shells[command.node].output(command.run, seconds=self._scenario.limits.step_s)
            except NodeError as error:
                self._note(str(error))
