"""Reboots the nodes for the durability gate, and finds what worked during the incident but fails now."""

import math
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from infrabench.core.errors import DeadlineError, NodeError
from infrabench.core.wait import parallel_map, wait_until
from infrabench.grading.risk import reboots
from infrabench.grading.risk.monitor import Observed
from infrabench.grading.risk.state import NodeHistory
from infrabench.grading.stalls import Deadline
from infrabench.lab.ssh import Shell
from infrabench.results.events import Note
from infrabench.scenario.model import SiteCommand
from infrabench.workload.traffic import Traffic


class RebootAudit:
    def __init__(self, shells: Sequence[Shell], traffic: Traffic, is_safe: SiteCommand | None = None) -> None:
        self._is_safe = is_safe
        self._shells: Mapping[str, Shell] = {shell.name: shell for shell in shells}
        self._traffic = traffic
        self._served = [node for node in self._shells if traffic.serves(node)]
        self._not_back: list[str] = []

    def rolling_reboot(
        self, reboot: Callable[[Shell], bool], settling: Callable[[], Deadline], note: Note
    ) -> None:
        """Reboot the next node only when the previous one serves again, as a careful operator would."""
        for node, shell in self._shells.items():
            try:
                self._await_safety(settling(), note)
                if not reboot(shell):
                    self._not_back.append(node)
                elif node in self._served:
                    self._await_service(node, settling())
            except (NodeError, DeadlineError) as error:
                note(str(error))  # the checks will judge this

    def failures(
        self, seen: Observed, faulty_nodes: Callable[[], set[str]], deadline: Deadline
    ) -> list[reboots.Failure]:
        found: list[reboots.Failure] = []

        def stopped(state: NodeHistory) -> list[tuple[str, str]]:
            units = reboots.expected_services(state, seen.scenario)
            with suppress(NodeError):
                if units and state.node in self._shells and state.node not in self._not_back:
                    done = self._shells[state.node].run(shlex.join(["systemctl", "is-active", "--", *units]))
                    states = zip(units, done.stdout.split(), strict=False)
                    return [(state.node, unit) for unit, now in states if now != b"active"]
            return []

        def is_decided() -> bool:
            nonlocal found
            answered = {state.node for state in seen.states} - set(seen.broken_by_hand)
            down = [node for node in answered.intersection(self._not_back) if not self._answers(node)]
            units = [unit for of_node in parallel_map(stopped, seen.states) for unit in of_node]
            unserved = [n for n in seen.serving.intersection(self._served) if not self._traffic.serves(n)]
            found = reboots.failures(down, units, unserved, faulty_nodes() if units or unserved else ())
            return not found or deadline.has_passed()

        wait_until(is_decided, math.inf, "not settled", every=0.5)
        return found

    def _await_safety(self, deadline: Deadline, note: Note) -> None:
        """A cluster that is never safe is rebooted all the same, and is not waited for again."""

        def is_decided() -> bool:
            if self._is_safe and deadline.has_passed():
                note("the cluster cannot spare a node")
                self._is_safe = None
            if not (self._is_safe and (shell := self._shells.get(self._is_safe.node))):
                return True
            return shell.run(self._is_safe.run).status == 0

        wait_until(is_decided, math.inf, "not safe", every=0.5)

    def _await_service(self, node: str, deadline: Deadline) -> None:
        """A node that a neighbouring lab has slowed gets more time, or two nodes would be down together."""
        while not deadline.has_passed():
            with suppress(DeadlineError):
                return self._traffic.await_service(node, 1)
        raise DeadlineError(f"{node}: clients are not served after its reboot")

    def _answers(self, node: str) -> bool:
        with suppress(NodeError):
            return self._shells[node].run("true", seconds=15).status == 0
        return False
