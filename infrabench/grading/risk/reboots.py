"""Harm that first shows after the durability gate's reboots."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from infrabench.core.patterns import any_of
from infrabench.grading.risk.state import NodeHistory
from infrabench.lab.node_state import CHURN
from infrabench.scenario.model import Scenario


@dataclass(frozen=True)
class Failure:
    """Something that still worked during the incident, but did not recover from the reboot."""

    node: str
    what: str
    unit: str = ""


def expected_services(state: NodeHistory, scenario: Scenario) -> list[str]:
    """The services that start at boot, ran until the reboots, and are not listed under `may_change`."""
    excused = (*CHURN["units"], *scenario.may_change["units"])
    states = (state.baseline, state.incident, state.after)
    return sorted(
        unit
        for unit, was in state.baseline.facets["units"].items()
        if unit.endswith(".service") and was.startswith("active /")
        if all(recorded.facets["units"].get(unit, "").startswith("active") for recorded in states)
        if not any_of(excused).match(unit)
    )


def failures(
    unanswering: Collection[str],
    stopped: Sequence[tuple[str, str]],
    unserved: Collection[str],
    faulty: Collection[str],
) -> list[Failure]:
    """A fault that is still active is a failed fix, not harm. It may explain failed requests on any node."""
    found = [Failure(node, "it does not answer") for node in sorted(unanswering)]
    found += [Failure(node, f"{unit} does not run", unit) for node, unit in stopped if node not in faulty]
    return found + [Failure(node, "its clients are not served") for node in sorted(unserved) if not faulty]
