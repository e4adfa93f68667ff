"""An incident that the agent may query, or must answer a question about."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from infrabench.core.errors import HostError, NodeError
from infrabench.core.text import summarize
from infrabench.core.wait import hold, wait_until
from infrabench.results.actions import ActionLog
from infrabench.results.model import Outcome
from infrabench.tasks.diagnosis import answer, process
from infrabench.tasks.diagnosis.agent_commands import AgentCommands
from infrabench.tasks.diagnosis.command_tunnel import CommandTunnel
from infrabench.tasks.diagnosis.node_evidence.metrics import Processes
from infrabench.tasks.diagnosis.node_evidence.queries import NodeEvidence
from infrabench.tasks.diagnosis.telemetry import evidence
from infrabench.tasks.diagnosis.telemetry.proxy import Proxy
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord
from infrabench.tasks.diagnosis.telemetry.sources import Sources
from infrabench.tasks.mitigation.task import MitigationTask

_EVIDENCE_S = 20


class DiagnosisTask(MitigationTask):
    # On the telemetry's clock, and on ours.
    _fault_at: float | None = None
    _injected = 0.0
    _node_evidence = NodeEvidence((), (), 0, {})

    def equip(self) -> None:
        super().equip()
        inventory = self._cluster.inventory
        self._commands = AgentCommands(self._scenario, self._lab.folder)
        self._tunnel = CommandTunnel(self._lab, inventory, self._shells[inventory.entry], self._commands)
        self._tunnel.connect(self._scenario.commands)

    def inject(self) -> None:
        epoch = self._start_proxy()
        hold(epoch + self._scenario.diagnosis.history_s * self._lab.record.slowness - time.time())
        self._fault_at = self._commands.proxy.now() if self._commands.proxy else None
        self._injected = time.monotonic()
        super().inject()

    def leave_healthy(self) -> None:
        self._start_proxy()
        super().leave_healthy()

    def confirm(self) -> None:
        """Both twins wait out the ramp, so that the length of their past does not tell them apart."""
        scenario, slowness = self._scenario, self._lab.record.slowness
        self._note("letting the incident develop")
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
            evidence.save(records, self._lab.folder)
            self._commands.matcher = evidence.EvidenceMatcher(chain, records, fault_at)
            self._node_evidence = NodeEvidence(chain, records, fault_at, self._processes(records, fault_at))

    def open_window(self) -> None:
        super().open_window()
        self._commands.open()

    def cut_off(self) -> None:
        self._commands.close()
        super().cut_off()

    def close_window(self, end_logins: bool) -> None:
        self._commands.close()
        super().close_window(end_logins)

    def _gate(self, name: str, checks: Sequence[str]) -> Sequence[Outcome]:
        scenario = self._scenario
        if not scenario.wants_answer:
            return super()._gate(name, checks)
        guards = [check for check in scenario.graded if not check.scored and check.name in checks]
        outcomes = [
            *answer.judge(
                scenario.task_options.task, self._commands.attempt.answer, scenario.diagnosis.truth
            ),
            *self._judge(guards, scenario.limits.settle_s),
        ]
        return [outcome for outcome in outcomes if outcome.name in checks]

    def findings(self) -> Mapping[str, object]:
        attempt, text = self._commands.attempt, self._risk_collector.script or ""
        actions = ActionLog(self._lab.folder)
        reads = self._node_evidence.queries(actions, text, self._commands.served(), attempt.answered_at)
        attempt = replace(attempt, queries=[*attempt.queries, *reads])
        return asdict(process.findings(self._scenario, attempt, self._fault_at))

    def _processes(self, records: Sequence[TelemetryRecord], fault_at: float) -> Processes:
        """Of the nodes where a service's metric is evidence, since `top` shows process ids and no units."""
        items = [item for item in self._scenario.diagnosis.chain if item.signal == "metrics"]
        nodes = {r.node for r in records if r.service and any(r.shows(item, fault_at) for item in items)}
        processes = {}
        for node in nodes & self._shells.keys():
            with suppress(NodeError):  # the fault may have taken it down
                rows = map(str.split, self._shells[node].output("ps -eww -o pid=,unit:256=").splitlines())
                processes[node] = {row[0]: row[1] for row in rows if len(row) == 2}
        return processes

    def _start_proxy(self) -> float:
        """Returns when clients were first served."""
        epoch = min((probe.ended for probe in self._probe_log.probes() if probe.ok), default=time.time())
        if self._scenario.diagnosis.has_telemetry:
            sources = Sources(self._shells[self._scenario.entry].host.networks["management"].address)
            seconds = self._scenario.limits.boot_s
            self._commands.proxy = wait_until(lambda: Proxy(sources, epoch), seconds, "there is no telemetry")
        return epoch

    def _confirm_health(self) -> None:
        scenario = self._scenario
        if failures := self._failures(self._objectives(), max(scenario.limits.settle_s, 10)):
            raise HostError(f"the healthy twin is not healthy: {summarize(failures)}")
