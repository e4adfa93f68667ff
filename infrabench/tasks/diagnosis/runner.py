"""Runs an incident for which the agent can query telemetry, or must answer a question."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from infrabench.core.errors import HostError, NodeError
from infrabench.core.text import summarize
from infrabench.core.wait import hold, wait_until
from infrabench.results.actions import ActionLog
from infrabench.results.diagnosis import DiagnosisResult
from infrabench.results.model import Assessment, Outcome
from infrabench.tasks.diagnosis import answer, process_score
from infrabench.tasks.diagnosis.agent_commands import AgentCommands
from infrabench.tasks.diagnosis.command_tunnel import CommandTunnel
from infrabench.tasks.diagnosis.node_evidence.metrics import Processes
from infrabench.tasks.diagnosis.node_evidence.queries import NodeEvidence
from infrabench.tasks.diagnosis.telemetry import evidence
from infrabench.tasks.diagnosis.telemetry.proxy import Proxy
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord
from infrabench.tasks.diagnosis.telemetry.sources import Sources
from infrabench.tasks.mitigation.runner import MitigationRunner

_EVIDENCE_S = 20


class DiagnosisRunner(MitigationRunner):
    # The time of the injection: `_fault_at` on the telemetry's clock, `_injected` on our monotonic clock.
    _fault_at: float | None = None
    _injected = 0.0
    _node_evidence = NodeEvidence((), (), 0, {})

    def install_agent_tools(self) -> None:
        super().install_agent_tools()
        inventory = self.cluster.inventory
        self._commands = AgentCommands(self.scenario, self.lab.folder)
        self._tunnel = CommandTunnel(self.lab, inventory, self.shells[inventory.entry], self._commands)
        self._tunnel.connect(self.scenario.commands)

    def inject(self) -> None:
        epoch = self._start_proxy()
        hold(epoch + self.scenario.diagnosis.history_s * self.lab.record.slowness - time.time())
        self._fault_at = self._commands.proxy.now() if self._commands.proxy else None
        self._injected = time.monotonic()
        super().inject()

    def leave_healthy(self) -> None:
        self._start_proxy()
        super().leave_healthy()

    def confirm(self) -> None:
        """A healthy twin also waits for `ramp_s`, so that a shorter history does not reveal it."""
        scenario, slowness = self.scenario, self.lab.record.slowness
        self.note("letting the incident develop")
        hold(self._injected + scenario.diagnosis.ramp_s * slowness - time.monotonic())
        if scenario.is_healthy:
            self._confirm_health()
        super().confirm()
        if (proxy := self._commands.proxy) and (fault_at := self._fault_at):
            chain = wanted = scenario.diagnosis.chain

            def shown() -> bool:
                nonlocal wanted
                if wanted := tuple(evidence.missing(wanted, proxy, fault_at)):
                    raise NodeError(summarize([str(item) for item in wanted]))
                return True

            wait_until(shown, _EVIDENCE_S * slowness, "the evidence does not show", every=0.5)
            records = proxy.everything()
            evidence.save(records, self.lab.folder)
            self._commands.matcher = evidence.EvidenceMatcher(chain, records, fault_at)
            self._node_evidence = NodeEvidence(chain, records, fault_at, self._processes(records, fault_at))

    def open_window(self) -> None:
        super().open_window()
        self._commands.open()

    def ask_prometheus(self, method: str, path: str, parameters: Mapping[str, list[str]]) -> tuple[int, str]:
        return self._commands.handle_prometheus(method, path, parameters)

    def has_handed_over(self) -> bool:
        return self._commands.attempt.answer is not None or super().has_handed_over()

    def close_window(self) -> None:
        super().close_window()
        self._commands.close()

    def healed_by_itself(self, outcomes: Sequence[Outcome], risk: Assessment) -> bool:
        return not answer.is_wanted(self.scenario) and super().healed_by_itself(outcomes, risk)

    def run_gate(self, name: str, checks: Sequence[str]) -> Sequence[Outcome]:
        scenario = self.scenario
        if not answer.is_wanted(scenario):
            return super().run_gate(name, checks)
        guards = [check for check in self._invariants() if check.name in checks]
        outcomes = [
            *answer.judge(
                scenario.task_options.task, self._commands.attempt.answer, scenario.diagnosis.truth
            ),
            *self._judge(guards, scenario.limits.settle_s),
        ]
        return [outcome for outcome in outcomes if outcome.name in checks]

    def diagnosis(self) -> DiagnosisResult:
        attempt, text = self._commands.attempt, self.runtime.risk.script or ""
        actions = ActionLog(self.lab.folder)
        reads = self._node_evidence.queries(actions, text, self._commands.served(), attempt.answered_at)
        attempt = replace(attempt, queries=[*attempt.queries, *reads])
        return process_score.diagnosis_result(self.scenario, attempt, self._fault_at)

    def _processes(self, records: Sequence[TelemetryRecord], fault_at: float) -> Processes:
        """Map process ids to units where a service's metric is evidence, because `top` shows no units."""
        items = [item for item in self.scenario.diagnosis.chain if item.signal == "metrics"]
        nodes = {r.node for r in records if r.service and any(r.shows(item, fault_at) for item in items)}
        processes = {}
        for node in nodes & self.shells.keys():
            with suppress(NodeError):  # the fault may have taken the node down
                rows = map(str.split, self.shells[node].output("ps -eww -o pid=,unit:256=").splitlines())
                processes[node] = {row[0]: row[1] for row in rows if len(row) == 2}
        return processes

    def _start_proxy(self) -> float:
        """Return the time of the first successful client request."""
        epoch = min(
            (probe.ended for probe in self.runtime.probe_log.probes() if probe.ok), default=time.time()
        )
        if self.scenario.diagnosis.has_telemetry:
            sources = Sources(self.shells[self.scenario.entry].host.networks["management"].address)
            seconds = self.scenario.limits.boot_s
            self._commands.proxy = wait_until(lambda: Proxy(sources, epoch), seconds, "there is no telemetry")
        return epoch

    def _confirm_health(self) -> None:
        scenario = self.scenario
        if failures := self._failures(self._objectives(), max(scenario.limits.settle_s, 10)):
            raise HostError(f"the healthy twin is not healthy: {summarize(failures)}")
