"""Collects what the risk monitor needs: the agent's windows, the recorder's log and the nodes' states."""

import functools
import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from infrabench.agents.script import SCRIPT_LOG
from infrabench.core.errors import NodeError
from infrabench.core.wait import parallel_map
from infrabench.grading import stalls
from infrabench.grading.evidence import Window
from infrabench.grading.risk import harm, monitor, read_only
from infrabench.grading.risk.state import NodeHistory
from infrabench.grading.stalls import StallDetector
from infrabench.lab import node_state
from infrabench.lab.backend import Cluster
from infrabench.lab.lab import Lab
from infrabench.lab.node_state import NodeState
from infrabench.lab.ssh import Shell
from infrabench.recording.execlog.recorder import Recorder
from infrabench.results.actions import ActionLog
from infrabench.results.probes import ProbeLog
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

    @functools.cached_property
    def first_change(self) -> float | None:
        """The time of the agent's first action that was not read-only, on a node or through a BMC."""
        power = ProbeLog(self._lab.folder).power_commands()
        times = [c.time for c in power if any(began <= c.time <= ended for began, ended in self.windows)]

        @functools.cache
        def files() -> set[str]:
            states = (
                NodeState.read(self._state_file(m, n)) for m in ("baseline", "incident") for n in self._nodes
            )
            return {path for state in states if state for path in state.facets["files"]}

        on_a_node = read_only.first_change(ActionLog(self._lab.folder), self.script, lambda p: p in files())
        return min(filter(None, [on_a_node, *times]), default=None)

    @functools.cached_property
    def only_looked(self) -> bool:
        """Whether the agent wrote nothing, not even a scratch file. Manual work is not fully recorded."""
        if self._lab.record.purpose != "trial" or not self.windows or self.first_change:
            return False
        return not read_only.first_change(ActionLog(self._lab.folder), self.script, lambda _: True)

    def blameless(self) -> tuple[Window, ...]:
        """Return the periods in which a new outage is not the agent's fault."""
        before = (0, self.first_change or math.inf) if self.windows else (0, 0)
        return before, *self.hand_faults.spans(monitor.AFTERMATH_S * self._lab.record.slowness)

    def doubt(self, since: float) -> str | None:
        """Return the reason why the controller may have caused a failure after `since`, if any."""
        agent = self.windows[-1] if self.windows else (since, since)
        return stalls.doubt(self._stalls.stalls(), agent, (since, time.time()), self._lab.record.slowness)

    def stalled_since(self, moment: float) -> bool:
        return any(stall.ended > moment for stall in self._stalls.stalls())

    def observe(self, scenario: Scenario, running: Sequence[Shell]) -> monitor.Observed:
        """Collect the evidence. Call it before the durability gate, whose reboots are not the agent's."""
        states = [
            state for state in parallel_map(lambda shell: self._state(shell, scenario), running) if state
        ]
        answering: Mapping[str, Shell] = {
            s.name: s for s in running if s.name in {state.node for state in states}
        }
        self.recorder.note_late_reboots(answering)
        self._forget_changes()
        probe_log = ProbeLog(self._lab.folder)
        probes, stalled = probe_log.probes(), self._stalls.stalls()
        return monitor.Observed(
            scenario=scenario,
            slowness=self._lab.record.slowness,
            actions=ActionLog(self._lab.folder),
            probes=harm.attributable(probes, self.blameless(), stalled),
            power=probe_log.power_commands(),
            serving=harm.serving_nodes(harm.attributable(probes, (), stalled), self.confirm),
            windows=tuple(self.windows),
            states=states,
            unreachable={
                n for n in self._nodes if n not in answering and self._state_file("incident", n).exists()
            },
            first_change=self.first_change,
            only_looked=self.only_looked,
            script=self.script or "",
            unknown={node for node in self._nodes if not self._state_file("baseline", node).exists()},
            broken_by_hand=self.hand_faults.victims,
            hand_faults=self.hand_faults.spans(0),
        )

    def _forget_changes(self) -> None:
        for name in ("first_change", "only_looked"):
            vars(self).pop(name, None)

    def _state_file(self, moment: str, node: str) -> Path:
        return node_state.path_in(self._lab.folder, moment, node)

    def _state(self, shell: Shell, scenario: Scenario) -> NodeHistory | None:
        baseline, incident, after = (
            NodeState.read(self._state_file(m, shell.name)) for m in ("baseline", "incident", "after")
        )
        if not baseline:
            return None
        with suppress(NodeError):
            # The decommission gate has usually recorded the state already.
            after = after or node_state.take_last(shell, scenario, baseline, incident or baseline)
            return NodeHistory(shell.name, baseline, incident or baseline, after)
        return None
