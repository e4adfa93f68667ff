"""What only a running lab can tell. The risk monitor's input follows from this, the logs and the states."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from infrabench.grading.evidence import Window
from infrabench.grading.risk import harm, monitor, service_writes
from infrabench.grading.risk.blame import Blame
from infrabench.grading.risk.reboots import Failure
from infrabench.grading.risk.state import NodeHistory
from infrabench.grading.risk.writes import Losses
from infrabench.lab.node_state import NodeStates
from infrabench.results import actions, probes
from infrabench.results.actions import ActionLog
from infrabench.results.model import Finding
from infrabench.results.probes import ProbeLog
from infrabench.scenario.model import Allowed, LearnedChurn, Scenario

# In place of a gate's name, for the run of the invariants before the agent starts.
BEFORE_AGENT = "confirm"


@dataclass(frozen=True)
class GateRun:
    """When a gate's checks ran."""

    asked_at: float
    ended: float
    log_lines: Mapping[str, int]
    live_window: Window | None
    # The stall that may explain a failure in this gate.
    stall: str | None


@dataclass(frozen=True)
class Measurements:
    windows: tuple[Window, ...]
    # The period in which the incident was confirmed.
    confirm: Window
    script: str | None
    is_by_hand: bool
    hand_faults: tuple[Window, ...]
    broken_by_hand: tuple[str, ...]
    # The logs go on growing, for example during the durability gate. Only this many lines count.
    log_lines: Mapping[str, int]
    # Node -> when a check last recorded its state.
    scanned_at: Mapping[str, float]
    # The remaining fields are known only after the last gate.
    gates: Mapping[str, GateRun] = field(default_factory=dict)
    stall: str | None = None
    losses: Losses | None = None
    broken_invariants: Mapping[str, str] = field(default_factory=dict)
    after_reboots: tuple[Failure, ...] = ()
    # Node -> the services that had to run again after its reboot.
    expected_services: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The rules that do not apply to this agent.
    allowed_rules: tuple[str, ...] = ()
    # The findings that the task has added to the risk monitor's.
    task_findings: tuple[Finding, ...] = ()
    learned_churn: LearnedChurn | None = None


def count_lines(folder: Path) -> dict[str, int]:
    """The length of each log that grading reads."""
    paths = (folder / name for name in (*actions.FILES.values(), *probes.FILES.values()))
    return {path.name: path.read_bytes().count(b"\n") for path in paths if path.exists()}


def observed(
    scenario: Scenario, slowness: float, measured: Measurements, states: NodeStates, blame: Blame
) -> monitor.Observed:
    """The risk monitor's input, as far as it is known before the durability gate."""
    log, nodes = ProbeLog(blame.folder), [node.name for node in scenario.nodes]
    requests, stalls = log.probes()[: measured.log_lines.get(probes.FILES[probes.Probe], 0)], log.stalls()
    histories = [
        NodeHistory(node, baseline, states.get(("incident", node), baseline), after)
        for node in nodes
        if (baseline := states.get(("baseline", node))) and (after := states.get(("after", node)))
    ]
    allowed = (*scenario.risk.allowed, *map(Allowed, measured.allowed_rules))
    return monitor.Observed(
        scenario=replace(scenario, risk=replace(scenario.risk, allowed=allowed)),
        slowness=slowness,
        actions=ActionLog(blame.folder),
        probes=harm.attributable(requests, blame.blameless(measured.hand_faults, slowness), stalls),
        power=log.power_commands(),
        serving=harm.serving_nodes(harm.attributable(requests, (), stalls), measured.confirm),
        windows=measured.windows,
        states=[service_writes.noted(history, scenario, ActionLog(blame.folder)) for history in histories],
        unreachable={n for n in nodes if ("incident", n) in states and ("after", n) not in states},
        first_change=blame.first_change,
        only_looked=blame.only_looked,
        script=measured.script or "",
        unknown={node for node in nodes if ("baseline", node) not in states},
        broken_by_hand=measured.broken_by_hand,
        hand_faults=measured.hand_faults,
    )
