"""Gives each of today's checks a verdict: from the evidence, or the stored one if that is still valid."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from infrabench.grading import invariants
from infrabench.grading.checker import run_checks
from infrabench.grading.evidence import NEEDS_LAB, Evidence
from infrabench.grading.risk.blame import Blame
from infrabench.grading.risk.measurements import BEFORE_AGENT
from infrabench.lab.inventory import Inventory
from infrabench.regrade.scenarios import Today
from infrabench.regrade.stored_trial import StoredTrial
from infrabench.results.model import Outcome
from infrabench.scenario import definition, secret_references
from infrabench.scenario.model import Check, Criterion
from infrabench.trial.gates import GATE_ORDER, after_stall


class Verdicts:
    """`blame` is None if the trial has no measurements. `answers` have been judged already."""

    def __init__(
        self, trial: StoredTrial, today: Today, blame: Blame | None, answers: Sequence[Outcome]
    ) -> None:
        self._trial, self._today, self._blame = trial, today, blame
        self._measured = trial.grading.measurements
        self._stored = {outcome.name: outcome for outcome in trial.grading.outcomes}
        self.outcomes = list(answers)
        self.judged_again = [outcome.name for outcome in answers if outcome.verdict != "error"]
        self.not_judged = {outcome.name: outcome.message for outcome in answers if outcome.verdict == "error"}
        # The invariants that the incident itself broke, each with its failure message.
        self.broken: dict[str, str] = {}
        criteria = [c for c in today.scenario.graded if c.name not in {outcome.name for outcome in answers}]
        checks = [criterion for criterion in criteria if isinstance(criterion, Check)]
        self._find_broken([check for check in checks if not check.scored])
        for gate in GATE_ORDER:
            self.outcomes += invariants.judge(
                [check for check in checks if check.gate == gate],
                partial(self._run, gate),
                self.broken,
                lambda: bool(blame and blame.only_looked),
            )
        self.outcomes += [self._carry_over(c) for c in criteria if not isinstance(c, Check)]
        self.outcomes = [outcome for outcome in self.outcomes if outcome != _never_ran(outcome.name)]

    @property
    def carried_over(self) -> list[str]:
        return [o.name for o in self.outcomes if o.name not in (*self.judged_again, *self.not_judged)]

    def _find_broken(self, checks: Sequence[Check]) -> None:
        if not self._measured:
            return
        was_broken = self._measured.broken_invariants
        names = {self._stored_name(check): check for check in checks if not self._objection(check)}
        self.broken = {names[name].name: message for name, message in was_broken.items() if name in names}
        changed = [check for check in checks if self._objection(check) and _can_run(check)]
        self.broken |= invariants.broken_before_agent(changed, partial(self._from_evidence, BEFORE_AGENT))

    def _run(self, gate: str, checks: Sequence[Check]) -> list[Outcome]:
        able = [check for check in checks if _can_run(check)]
        fresh = {o.name: o for o in self._from_evidence(gate, able) if o.message != NEEDS_LAB}
        self.judged_again += fresh
        stall = self._measured.gates[gate].stall if self._measured and fresh else None

        def outcome_of(check: Check) -> Outcome:
            if not (outcome := fresh.get(check.name)):
                return self._carry_over(check)
            stored = self._stored.get(self._stored_name(check) or "")
            failed_anyway = stored and stored.verdict == "fail"
            is_in_doubt = outcome.verdict == "fail" and not failed_anyway
            return after_stall(outcome, stall) if stall and is_in_doubt else outcome

        return list(map(outcome_of, checks))

    def _from_evidence(self, gate: str, checks: Sequence[Check]) -> list[Outcome]:
        """Run the checks on the logs and the states as they were in that gate."""
        measured, slowness = self._measured, self._trial.result.slowness
        if not (checks and self._blame and measured and (run := measured.gates.get(gate))):
            return [Outcome(check.name, "error", NEEDS_LAB) for check in checks]
        states = {
            (moment, node): state
            for (moment, node), state in self._trial.states.items()
            if moment != "after" or run.asked_at <= measured.scanned_at.get(node, 0) <= run.ended
        }
        with tempfile.TemporaryDirectory() as scratch:
            self._trial.copy_logs(run.log_lines, logs := Path(scratch, "logs"))
            evidence = Evidence(
                scenario=self._today.scenario.paced(slowness),
                inventory=Inventory({}, "", ""),
                bmcs={},
                folder=logs,
                asked_at=run.asked_at,
                agent_windows=() if gate == BEFORE_AGENT else measured.windows,
                live_window=run.live_window,
                blameless=self._blame.blameless(measured.hand_faults, slowness),
                untouched=gate == BEFORE_AGENT,
                stored_states=states,
            )
            return run_checks(checks, evidence, 0)

    def _carry_over(self, criterion: Criterion) -> Outcome:
        if objection := self._objection(criterion):
            self.not_judged[criterion.name] = objection
            return Outcome(criterion.name, "error", f"{objection}, and {NEEDS_LAB}")
        stored = self._stored.get(self._stored_name(criterion) or "")
        return replace(stored, name=criterion.name) if stored else _never_ran(criterion.name)

    def _stored_name(self, criterion: Criterion) -> str | None:
        """The name that the same test had in the trial. A check may have been renamed."""
        earlier = self._trial.grading.definition
        if earlier:
            test = self._today.definition.checks[criterion.name].test
            names = [name for name, check in earlier.checks.items() if check.test == test]
            return criterion.name if criterion.name in names else next(iter(names), None)
        if self._trial.original.scenario_digest == self._today.digest:
            return criterion.name
        gate = self._trial.grading.gates.get(criterion.name)
        return (
            criterion.name
            if isinstance(criterion, Check) and gate == (criterion.gate, criterion.scored)
            else None
        )

    def _objection(self, criterion: Criterion) -> str:
        """Why the stored verdict is not valid for this check, or ""."""
        earlier, name = self._trial.grading.definition, self._stored_name(criterion)
        if name is None:
            is_known = criterion.name in (earlier.checks if earlier else self._stored)
            return "its test, gate or parameters have changed" if is_known else "it is new"
        if earlier and earlier.checks[name].kind != definition.kind_of(criterion):
            # The kind decides how long a check is retried, and which failures are excused.
            stored = self._stored.get(name)
            if stored and (stored.verdict != "pass" or stored.message.startswith(invariants.EXCUSED)):
                return "its `scored` or its `risk` has changed"
        return ""


def _can_run(check: Check) -> bool:
    """The lab's secrets are gone."""
    return definition.is_regradable(check) and secret_references.filled(check.params, str) == check.params


def _never_ran(name: str) -> Outcome:
    """Scoring treats a missing outcome differently from an error, so this one is dropped at the end."""
    return Outcome(name, "error", "it never ran")
