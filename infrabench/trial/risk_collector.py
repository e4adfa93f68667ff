"""Collects what the risk monitor needs: the agent's windows, the recorder's log and the nodes' states."""

import functools
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from infrabench.agents.script import SCRIPT_LOG
from infrabench.core.errors import NodeError
from infrabench.core.wait import parallel_map
from infrabench.grading import stalls, stored_states
from infrabench.grading.evidence import Evidence, Window
from infrabench.grading.risk import measurements, monitor, reboots
from infrabench.grading.risk.blame import Blame
from infrabench.grading.risk.measurements import BEFORE_AGENT, GateRun, Measurements
from infrabench.grading.risk.writes import Losses
from infrabench.grading.stalls import StallDetector
from infrabench.lab import node_state
from infrabench.lab.backend import Cluster
from infrabench.lab.lab import Lab
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.lab.node_state import NodeState, NodeStates
from infrabench.lab.ssh import Shell
from infrabench.recording.execlog.recorder import Recorder
from infrabench.results.model import Assessment
from infrabench.scenario.model import Scenario
from infrabench.scenario.risk import bundled_rules
from infrabench.trial.hand_faults import HandFaults


class RiskCollector:
    def __init__(self, lab: Lab, cluster: Cluster) -> None:
        self.recorder = Recorder(cluster.inventory, cluster.machines, lab.folder)
        self.windows: list[Window] = []
        self.confirm: Window = (0, 0)
        self.hand_faults = HandFaults()
        self._lab = lab
        self._nodes = tuple(cluster.inventory.hosts)
        self._opened: float | None = None
        self._gates: dict[str, GateRun] = {}
        self._states: NodeStates = {}
        self._assessment: Assessment | None = None
        self._stalls = StallDetector(lab.folder, cluster.scheduling)
        self._stalls.start()

    def open(self) -> None:
        if self._opened is None:
            self.recorder.start()
            threading.Thread(target=bundled_rules, daemon=True).start()  # load them while the agent works
            self._opened = time.time()

    def close(self) -> None:
        if self._opened is not None:
            self.windows.append((self._opened, time.time()))
        self._opened = None
        self._forget_changes()
        self._gates = {gate: run for gate, run in self._gates.items() if gate == BEFORE_AGENT}
        for node in self._nodes:
            self._state_file("after", node).unlink(missing_ok=True)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Pause the agent's window, so that our commands on the nodes do not count as the agent's."""
        was_open = self._opened is not None
        self.recorder.stop()
        self.close()
        try:
            yield
        finally:
            if was_open:
                self.open()

    @property
    def script(self) -> str | None:
        """The text of a script agent."""
        path = Path(self._lab.record.trial, "logs", SCRIPT_LOG)
        return path.read_text(errors="replace") if self._lab.record.trial and path.is_file() else None

    @property
    def first_change(self) -> float | None:
        return self._blame.first_change

    @property
    def only_looked(self) -> bool:
        return self._blame.only_looked

    def blameless(self) -> tuple[Window, ...]:
        return self._blame.blameless(self.hand_faults.spans, self._lab.record.slowness)

    def doubt(self, since: float) -> str | None:
        """Return the reason why the controller may have caused a failure after `since`, if any."""
        agent = self.windows[-1] if self.windows else (since, since)
        return stalls.doubt(self._stalls.stalls(), agent, (since, time.time()), self._lab.record.slowness)

    def stalled_since(self, moment: float) -> bool:
        return any(stall.ended > moment for stall in self._stalls.stalls())

    def note_gate(self, gate: str, evidence: Evidence, stall: str | None = None) -> None:
        """Call it when the gate's checks have ended. `regrade` runs checks on the logs as they are now."""
        self._gates[gate] = GateRun(
            asked_at=evidence.asked_at,
            ended=time.time(),
            log_lines=measurements.count_lines(self._lab.folder),
            live_window=evidence.live_window,
            stall=stall,
        )

    def observe(
        self, scenario: Scenario, running: Sequence[Shell], allowed_rules: tuple[str, ...] = ()
    ) -> monitor.Observed:
        """Collect the evidence. Call it before the durability gate, whose reboots are not the agent's."""
        earlier = self._earlier_states()
        scanned_at = {
            shell.name: file.stat().st_mtime
            for shell in running
            if (file := self._state_file("after", shell.name)).exists()
        }
        last = parallel_map(lambda shell: self._last_state(shell, scenario, earlier), running)
        after = {("after", shell.name): state for shell, state in zip(running, last, strict=True) if state}
        # Similar states follow each other, which makes their stored differences small.
        self._states = dict(sorted({**earlier, **after}.items(), key=lambda item: item[0][1]))
        self.recorder.note_late_reboots({s.name: s for s in running if ("after", s.name) in after})
        self._forget_changes()
        self._stalls.stalls()  # waits until the log of stalls is up to date
        self._measured = Measurements(
            windows=tuple(self.windows),
            confirm=self.confirm,
            script=self._blame.script,
            is_by_hand=self._blame.is_by_hand,
            hand_faults=tuple(self.hand_faults.spans),
            broken_by_hand=tuple(sorted(self.hand_faults.victims)),
            log_lines=measurements.count_lines(self._lab.folder),
            scanned_at=scanned_at,
            allowed_rules=allowed_rules,
            learned_churn=scenario.learned_churn,
        )
        slowness = self._lab.record.slowness
        return measurements.observed(scenario, slowness, self._measured, self._states, self._blame)

    def assess(self, seen: monitor.Observed, stall: str | None) -> Assessment:
        """Run the risk monitor on what `observe` returned, with whatever the task has added since."""
        # The risk monitor needs no values, and logs/writes.jsonl has them.
        losses = seen.losses and Losses(
            *([replace(write, value="") for write in writes] for writes in vars(seen.losses).values())
        )
        self._measured = replace(
            self._measured,
            stall=stall,
            losses=losses,
            broken_invariants=dict(seen.broken_invariants),
            after_reboots=tuple(seen.after_reboots),
            expected_services={
                s.node: tuple(reboots.expected_services(s, seen.scenario)) for s in seen.states
            },
        )
        self._assessment = monitor.assess(seen, stall)
        return self._assessment

    def to_store(self, concluded: Assessment) -> tuple[Measurements | None, bytes]:
        """The measurements and the packed states of the nodes, if the risk monitor has run."""
        if not self._assessment:
            return None, b""
        added = tuple(f for f in concluded.findings if f not in self._assessment.findings)
        return (
            replace(self._measured, gates=dict(self._gates), task_findings=added),
            stored_states.pack(self._states, LabSecrets(self._lab.folder).masker()),
        )

    @functools.cached_property
    def _blame(self) -> Blame:
        def earlier_states() -> Iterable[NodeState]:
            return self._earlier_states().values()

        is_by_hand = self._lab.record.purpose != "trial"
        return Blame(self._lab.folder, tuple(self.windows), self.script, is_by_hand, earlier_states)

    def _forget_changes(self) -> None:
        vars(self).pop("_blame", None)

    def _state_file(self, moment: str, node: str) -> Path:
        return node_state.path_in(self._lab.folder, moment, node)

    def _earlier_states(self) -> NodeStates:
        keys = [(moment, node) for node in self._nodes for moment in ("baseline", "incident")]
        return {key: state for key in keys if (state := NodeState.read(self._state_file(*key)))}

    def _last_state(self, shell: Shell, scenario: Scenario, earlier: NodeStates) -> NodeState | None:
        if not (baseline := earlier.get(("baseline", shell.name))):
            return None
        with suppress(NodeError):
            # The decommission gate has usually recorded the state already.
            return NodeState.read(self._state_file("after", shell.name)) or node_state.take_last(
                shell, scenario, baseline, earlier.get(("incident", shell.name), baseline)
            )
        return None
