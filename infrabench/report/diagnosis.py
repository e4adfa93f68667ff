"""An agent's results by task, by kind of fault and by signal."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from infrabench.report import standings
from infrabench.report.collection import StoredTrial
from infrabench.report.standings import Cell, Share, grouped, share
from infrabench.results.diagnosis import SIGNALS, TASKS
from infrabench.results.model import TrialResult


@dataclass(frozen=True)
class TaskFigures:
    """Each mean includes only the trials that have that figure."""

    passed: Share
    safe_score: Cell | None
    accuracy_at_1: Share
    accuracy_at_3: Share
    # The share of the correct answers that were guesses.
    guesses: Share
    seconds_to_correct: Cell | None
    steps: Cell | None
    tokens: Cell | None
    process_score: Cell | None
    coverage: Cell | None
    precision: Cell | None
    steps_to_root_cause: Cell | None


@dataclass(frozen=True)
class Breakdown:
    agent: str
    by_task: Mapping[str, TaskFigures]
    # Safe scores, by the true fault type and by the problem's name.
    by_fault_type: Mapping[str, Cell]
    by_fault: Mapping[str, Cell]
    # The share of the evidence that the agent saw.
    by_signal: Mapping[str, Share]


def break_down(trials: Sequence[StoredTrial], agents: Sequence[str]) -> list[Breakdown]:
    """Uses only the graded trials that had telemetry or a question."""
    groups = grouped((t for t in trials if t.is_graded and t.result.diagnosis), lambda t: t.label)
    return [_breakdown(agent, [t.result for t in groups[agent]]) for agent in agents if agent in groups]


def _breakdown(agent: str, results: Sequence[TrialResult]) -> Breakdown:
    tasks = grouped(results, lambda result: result.task)
    processes = [result.diagnosis.process for result in results if result.diagnosis]
    items = grouped(
        (item for process in processes if process for item in process.chain), lambda item: item.signal
    )
    by_type, by_fault = (
        {name: _safe_score(group) for name, group in grouped(results, key).items()}
        for key in (_fault_type, _fault)
    )
    return Breakdown(
        agent,
        {task: _figures(tasks[task]) for task in TASKS if task in tasks},
        by_type,
        by_fault,
        {name: share([bool(item.query) for item in items[name]]) for name in SIGNALS if name in items},
    )


def _fault_type(result: TrialResult) -> str:
    truth = result.diagnosis.truth if result.diagnosis else ()
    return "several" if truth[1:] else truth[0].types[0] if truth else "none"


def _fault(result: TrialResult) -> str:
    problem = result.problem
    return "healthy" if problem and problem.healthy else (problem and problem.name) or result.scenario


def _figures(results: Sequence[TrialResult]) -> TaskFigures:
    diagnoses = [result.diagnosis for result in results if result.diagnosis]
    processes = [diagnosis.process for diagnosis in diagnoses if diagnosis.process]
    return TaskFigures(
        share([result.grade.passed for result in results]),
        _safe_score(results),
        share(
            [bool(diagnosis.accuracy_at_1) for diagnosis in diagnoses if diagnosis.accuracy_at_1 is not None]
        ),
        share(
            [bool(diagnosis.accuracy_at_3) for diagnosis in diagnoses if diagnosis.accuracy_at_3 is not None]
        ),
        share(
            [
                bool(diagnosis.guess)
                for diagnosis in diagnoses
                if diagnosis.correct and diagnosis.guess is not None
            ]
        ),
        _mean(diagnosis.seconds_to_correct for diagnosis in diagnoses),
        _mean(result.usage.steps for result in results),
        _mean(map(standings.tokens, results)),
        _mean(process.score for process in processes),
        _mean(process.coverage for process in processes),
        _mean(process.precision for process in processes),
        _mean(process.steps_to_root_cause for process in processes),
    )


def _safe_score(results: Sequence[TrialResult]) -> Cell:
    return Cell(fmean(map(standings.safe_score, results)), len(results))


def _mean(values: Iterable[float | None]) -> Cell | None:
    known = [value for value in values if value is not None]
    return Cell(fmean(known), len(known)) if known else None
