"""The faults that have been injected into a lab, and not healed yet."""

import itertools
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from infrabench.core.errors import DeadlineError, HostError, NodeError
from infrabench.core.files import digest
from infrabench.core.wait import wait_until
from infrabench.faults.fault import Fault, Target
from infrabench.faults.overlap import Footprint, footprint
from infrabench.lab.backend import Cluster
from infrabench.lab.device import Simulation
from infrabench.lab.lab import Lab
from infrabench.lab.ssh import Shell
from infrabench.results.fault_log import FaultEvent
from infrabench.scenario.keys import plugin
from infrabench.scenario.model import FaultSpec, Scenario

# A fault may have restarted sshd.
_LOGIN_S = 10


@dataclass(eq=False)
class InjectedFault:
    id: int
    spec: FaultSpec
    by_hand: bool
    fault: Fault
    target: Target
    footprint: Footprint
    # False if it was undone to heal another fault, and then was not injected again.
    applied: bool = True

    @property
    def excuses_outages(self) -> bool:
        """A scheduled fault without an end is the agent's to fix, so it excuses only the outage it causes."""
        return self.by_hand or bool(self.spec.schedule and self.spec.schedule.duration_s)

    def is_visible(self, running: Collection[str]) -> bool:
        return self.spec.node in running or self.fault.outside_node

    def is_active(self) -> bool:
        return self.fault.is_active(self.target)


class ActiveFaults:
    def __init__(
        self,
        lab: Lab,
        scenario: Scenario,
        cluster: Cluster,
        shells: Mapping[str, Shell],
        devices: Mapping[str, Mapping[str, Simulation]],
    ) -> None:
        """`shells` and `devices` are by the node's name."""
        self.entries: list[InjectedFault] = []
        self._lab = lab
        self._scenario = scenario
        self._cluster = cluster
        self._shells = shells
        self._devices = devices
        self._ids = itertools.count(1)
        self._injections: Counter[str] = Counter()

    def _make(self, spec: FaultSpec) -> tuple[Fault, Target]:
        same = digest(spec.kind, spec.node, spec.params)
        self._injections[same] += 1
        target = Target(
            spec=spec,
            node=next(node for node in self._scenario.nodes if node.name == spec.node),
            shell=self._shells[spec.node],
            devices=self._devices[spec.node],
            cluster=self._cluster,
            lab=self._lab,
            scenario=self._scenario,
            tag=digest(same, self._injections[same])[:6],
        )
        return fault_type(spec.kind).model_validate(spec.params), target

    def inject(self, spec: FaultSpec, by_hand: bool = False) -> InjectedFault:
        for entry in self.entries if by_hand else ():
            if entry.spec == spec and entry.by_hand:
                raise HostError(f"{entry.target.label} is fault {entry.id} already; heal it first")
        fault, target = self._make(spec)
        touched = footprint(fault, target)
        try:
            fault.inject(target)
        except HostError:
            with suppress(HostError):  # the lab stays up, so no part of the fault may remain
                if by_hand:
                    fault.heal(target)
            raise
        self.entries.append(InjectedFault(next(self._ids), spec, by_hand, fault, target, touched))
        self._log("injected", self.entries[-1])
        return self.entries[-1]

    def heal(self, ids: Sequence[int] | None = None) -> None:
        """Heal these faults, or all. Faults that overlap them are undone too, and then injected again.

        A fault that cannot be undone stays in `entries`.
        """
        chosen = [entry for entry in self.entries if ids is None or entry.id in ids]
        group = self._with_overlapping([entry for entry in chosen if entry.applied])
        staying = [entry for entry in group if entry not in chosen and self._is_wanted(entry, group)]
        try:
            self._undo(group)
        finally:
            self.entries = [entry for entry in self.entries if entry.applied or entry not in chosen]
            for entry in chosen:
                if not entry.applied:
                    self._log("healed", entry)
            for entry in staying:
                if not entry.applied:
                    self._inject_again(entry)

    def _log(self, what: str, entry: InjectedFault) -> None:
        FaultEvent(time.time(), what, entry.spec.kind, entry.spec.node).add_to(self._lab.folder)

    def _with_overlapping(self, chosen: Sequence[InjectedFault]) -> list[InjectedFault]:
        """Add the later overlapping faults, whose undo would bring the damage back, and the earlier ones
        that an undo would end.
        """
        group = list(chosen)
        for member in group:  # the loop also visits the members that it adds
            group.extend(
                entry
                for entry in self.entries
                if entry.applied
                and entry not in group
                and entry.footprint.overlaps(member.footprint)
                and (entry.id > member.id or member.footprint.ends(entry.footprint))
            )
        return sorted(group, key=lambda entry: entry.id)

    def _is_wanted(self, entry: InjectedFault, group: Sequence[InjectedFault]) -> bool:
        """False if somebody has fixed the fault. That cannot be checked while a later fault overlaps it."""
        if any(other.id > entry.id and other.footprint.overlaps(entry.footprint) for other in group):
            return True
        with suppress(NodeError):
            return entry.is_active()
        return True

    def _undo(self, group: Sequence[InjectedFault]) -> None:
        """Undo the latest fault first. A failed undo gets a second try, because a unit may not start until
        an earlier fault is gone. If that undo would bring an earlier fault back, the earlier fault waits.
        """
        for is_last_try in (False, True):
            failed: list[InjectedFault] = []
            for entry in reversed([entry for entry in group if entry.applied]):
                if any(
                    other.footprint.restores and other.footprint.overlaps(entry.footprint) for other in failed
                ):
                    failed.append(entry)
                    continue
                try:
                    entry.fault.heal(entry.target)
                    entry.applied = False
                except HostError:
                    if is_last_try:
                        raise
                    failed.append(entry)

    def _inject_again(self, entry: InjectedFault) -> None:
        """This fails if the fault depended on the healed one, for example on a file that is now gone."""
        with suppress(HostError):
            entry.fault, entry.target = self._make(entry.spec)
            entry.applied = True
            try:
                entry.fault.inject(entry.target)
            except HostError:
                entry.fault.heal(entry.target)
                entry.applied = False

    def require_login(self) -> None:
        """Prove that the agent can log in. Our own connection is older than the faults."""
        entry = self._scenario.entry
        suspects = [
            e.target.label for e in self.entries if e.spec.node == entry and e.fault.may_prevent_login
        ]
        if not suspects:
            return
        with closing(Shell(self._cluster.inventory, entry)) as shell:
            try:
                wait_until(lambda: shell.output("echo in"), _LOGIN_S * self._lab.record.slowness, "no login")
            except DeadlineError as error:
                raise HostError(
                    f"the agent could not log in to the entry node after {', '.join(suspects)}: {error}; "
                    "make the fault spare SSH, or put a node that has no such fault first under nodes"
                ) from None

    def inactive(self, running: Collection[str]) -> list[str]:
        """Return the labels of the faults that are not active."""
        return [e.target.label for e in self.entries if e.is_visible(running) and not e.is_active()]

    def describe(self, running: Collection[str]) -> list[dict[str, object]]:
        """`active` is None if the node cannot be reached."""
        rows = []
        for entry in self.entries:
            active = None
            with suppress(NodeError):
                active = entry.applied and (entry.is_active() if entry.is_visible(running) else None)
            spec = entry.spec
            fields = type(entry.fault).model_fields
            settings = {key: value for key, value in spec.params.items() if fields[key].repr}
            about = {"id": entry.id, "kind": spec.kind, "node": spec.node, "settings": settings}
            rows.append(about | {"by_hand": entry.by_hand, "active": active})
        return rows


def fault_type(kind: str) -> type[Fault]:
    return plugin("faults", kind, Fault)  # type: ignore[type-abstract]
