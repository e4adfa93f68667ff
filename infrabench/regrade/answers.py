"""Grades a stored diagnosis against today's truth."""

from dataclasses import replace

from infrabench.core.files import read_lines
from infrabench.regrade.stored_trial import StoredTrial
from infrabench.results.diagnosis import DiagnosisResult
from infrabench.results.model import Outcome
from infrabench.scenario.model import Scenario
from infrabench.tasks.diagnosis import answer, process_score
from infrabench.tasks.diagnosis.agent_commands import LOG

CHAIN_CHANGED = "the chain of evidence has changed, so there is no process score"


def judge(trial: StoredTrial, scenario: Scenario) -> tuple[DiagnosisResult | None, list[Outcome], list[str]]:
    """Return the diagnosis, the outcomes of the answer's checks, and notes."""
    if not (stored := trial.grading.diagnosis):
        return None, [], []
    spec, task = scenario.diagnosis, scenario.task_options.task
    chain = [(item.stage, item.what) for item in stored.process.chain] if stored.process else []
    is_same_chain = chain == [(item.stage, str(item)) for item in spec.chain]
    notes = [] if is_same_chain else [CHAIN_CHANGED]
    found = DiagnosisResult(
        truth=spec.truth,
        answer=stored.answer,
        malformed=stored.malformed,
        queries=stored.queries,
        process=stored.process if is_same_chain else None,
        fault_at=stored.fault_at,
    )
    if not answer.is_wanted(scenario):
        return found, [], notes
    # After a failure of ours, no gate has run.
    ran = {outcome.name for outcome in trial.grading.outcomes}
    try:
        found = replace(found, answer=stored.answer and answer.parse(task, stored.answer, spec))
    except ValueError:
        reason = "the answer has a name that the scenario no longer knows"
        return found, [Outcome(name, "error", reason) for name in answer.ANSWER_CHECKS[task]], notes
    seconds = stored.seconds_to_correct if stored.correct else _seconds_to_answer(trial)
    outcomes = [outcome for outcome in answer.judge(task, found.answer, spec.truth) if outcome.name in ran]
    return process_score.with_verdict(scenario, found, seconds), outcomes, notes


def _seconds_to_answer(trial: StoredTrial) -> float | None:
    lines = read_lines(trial.folder / "logs" / LOG)
    times = [line["time"] for line in lines if (line["command"], line["exit_code"]) == ("submit", 0)]
    measured = trial.grading.measurements
    return round(max(times[0] - measured.windows[0][0], 0), 2) if times and measured else None
