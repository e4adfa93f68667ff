"""Computes one stored trial's new result."""

import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.core.files import digest
from infrabench.core.version import VERSION
from infrabench.grading.risk import measurements, monitor, reboots
from infrabench.grading.risk.blame import Blame
from infrabench.grading.risk.measurements import Measurements
from infrabench.regrade import answers
from infrabench.regrade.checks import Verdicts
from infrabench.regrade.scenarios import Today
from infrabench.regrade.stored_trial import StoredTrial
from infrabench.results.grader import grader_digest
from infrabench.results.model import SCORING_VERSION, Assessment, Regrading, TrialResult, Uncovered
from infrabench.scenario.definition import READ_ONLY
from infrabench.scenario.model import Scenario
from infrabench.tasks.diagnosis import answer
from infrabench.tasks.mitigation.runner import has_healed
from infrabench.trial.gates import Observations, lost_data
from infrabench.trial.record import graded
from infrabench.trial.trial import HEALED

FINDINGS_CARRIED_OVER = (
    "the trial stored no input for the risk monitor, so its findings are carried over, "
    "and today's risk rules, `risk.allow` and `may_change` are not applied"
)
NO_LEARNED_CHURN = "no churn was learned for this trial, so only the declared churn is applied"
CHANGES_UNKNOWN = (
    "the scenario has changed, and the trial did not store its parts; "
    "the verdicts are carried over by name, and are wrong if a test or a fault has changed"
)


def regrade(trial: StoredTrial, today: Today) -> TrialResult:
    if trial.grading.definition and trial.original.scenario_digest == today.digest:
        # Nothing has changed, even if another release hashed the parts in another way.
        trial = replace(trial, grading=replace(trial.grading, definition=today.definition))
    _require_same_incident(trial, today)
    if measured := trial.grading.measurements:
        today = replace(today, scenario=today.scenario.with_churn(measured.learned_churn))
    result, stored, scenario = trial.result, trial.grading, today.scenario
    diagnosis, answered, notes = answers.judge(trial, scenario)
    with tempfile.TemporaryDirectory() as scratch:
        blame = _blame(trial, Path(scratch, "logs"))
        verdicts = Verdicts(trial, today, blame, answered)
        risk = stored.risk
        if stored.measurements and blame:
            risk = _assess(trial, stored.measurements, scenario.paced(result.slowness), blame, verdicts)
    seen = Observations(verdicts.outcomes, diagnosis, risk=risk)
    differences = _differences(trial, today)
    if measured and scenario.learns_churn and not measured.learned_churn:
        notes.append(NO_LEARNED_CHURN)
    is_complete = bool(stored.definition and (stored.measurements or not stored.risk))
    if not is_complete and result.agent_run:
        notes.append(FINDINGS_CARRIED_OVER)
    original = trial.original
    record = Regrading(
        at=datetime.now(UTC).isoformat(timespec="milliseconds"),
        original=original,
        judged_again=tuple(verdicts.judged_again),
        carried_over=tuple(verdicts.carried_over),
        not_judged=verdicts.not_judged if result.agent_run else {},
        notes=(*differences, *notes),
    )
    # A grade that a run of today might not give gets digests of its own. So `run` does not count the trial
    # as finished, and `report` does not compare it with such runs.
    has_same_rules = is_complete or bool(
        stored.definition and stored.definition.risk == today.definition.risk
    )
    is_todays_scenario = original.scenario_digest == today.digest or (has_same_rules and not differences)
    is_todays_grader = original.grader_digest == grader_digest() or is_complete
    rules = (original.scoring_version, original.grader_digest)
    setup = stored.definition.setup if stored.definition and has_same_rules else original.scenario_digest
    result = replace(
        result,
        scenario_digest=today.digest if is_todays_scenario else digest(today.digest, setup),
        grader_digest=grader_digest() if is_todays_grader else digest(grader_digest(), rules),
        scoring_version=SCORING_VERSION,
        infrabench_version=VERSION,
        layer=scenario.layer,
        difficulty=scenario.difficulty,
        incidental_variants=scenario.incidental_variants,
        regraded=record,
    )
    return graded(result, scenario, scenario.graded, seen, _failure(trial, scenario, seen))


def _require_same_incident(trial: StoredTrial, today: Today) -> None:
    earlier, result = trial.grading.definition, trial.result
    if earlier.incident != today.definition.incident if earlier else result.variant != today.scenario.variant:
        raise InputError(
            f"the incident of {result.scenario} has changed: the seed now gives other faults or nodes; "
            "run the trial again, or give --scenario a copy that has the old ones"
        )


def _differences(trial: StoredTrial, today: Today) -> list[str]:
    if not (earlier := trial.grading.definition):
        return [] if trial.original.scenario_digest == today.digest else [CHANGES_UNKNOWN]
    return [
        f"the scenario's {name} has changed, and the trial ran with the old version"
        for name, hashed in earlier.setup.items()
        if today.definition.setup.get(name) != hashed and (name != READ_ONLY or trial.result.mode != "full")
    ]


def _blame(trial: StoredTrial, logs: Path) -> Blame | None:
    if not (measured := trial.grading.measurements):
        return None
    trial.copy_logs(measured.log_lines, logs)
    earlier = [state for (moment, _), state in trial.states.items() if moment != "after"]
    return Blame(logs, measured.windows, measured.script, measured.is_by_hand, lambda: earlier)


def _assess(
    trial: StoredTrial, measured: Measurements, scenario: Scenario, blame: Blame, verdicts: Verdicts
) -> Assessment:
    seen = measurements.observed(scenario, trial.result.slowness, measured, trial.states, blame)
    expected = {state.node: reboots.expected_services(state, scenario) for state in seen.states}
    seen = replace(
        seen,
        losses=measured.losses,
        data_check_failed=lost_data(scenario.graded, verdicts.outcomes),
        broken_invariants=verdicts.broken,
        after_reboots=[f for f in measured.after_reboots if not f.unit or f.unit in expected[f.node]],
    )
    risk = monitor.assess(seen, measured.stall)
    untested = [
        Uncovered(node, "state", None, None, f"{unit} was not tested after the reboot")
        for node, units in expected.items()
        for unit in units
        if "durability" in measured.gates and unit not in measured.expected_services[node]
    ]
    return replace(
        risk, findings=measured.task_findings + risk.findings, not_covered=(*risk.not_covered, *untested)
    )


def _failure(trial: StoredTrial, scenario: Scenario, seen: Observations) -> str | None:
    """Today's objectives may be met by an incident that no agent has touched."""
    failure, measured = trial.grading.failure, trial.grading.measurements
    if failure not in (None, HEALED) or not (measured and seen.risk):
        return failure
    is_exempt = (
        measured.is_by_hand
        or (trial.result.agent_kind or trial.result.agent) in ("noop", "observer")
        or answer.is_wanted(scenario)
    )
    return (
        HEALED
        if scenario.checks and not is_exempt and has_healed(scenario, seen.outcomes, seen.risk)
        else None
    )
