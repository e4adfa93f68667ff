"""Reads a trial's folder: its result and its evidence."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from infrabench.core import records
from infrabench.core.errors import InputError
from infrabench.grading import stored_states
from infrabench.lab.node_state import NodeStates
from infrabench.results import store
from infrabench.results.model import GateResult, OriginalGrade, Outcome, TrialResult
from infrabench.scenario.options import PLAIN, TaskOptions
from infrabench.tasks.package.model import REWARD, REWARD_AFTER_REBOOT
from infrabench.trial.stored_grading import FILE, NODE_STATES, StoredGrading

_LARGEST = 256 << 20


@dataclass(frozen=True)
class StoredTrial:
    folder: Path
    result: TrialResult
    grading: StoredGrading

    @property
    def original(self) -> OriginalGrade:
        if (result := self.result).regraded:
            return result.regraded.original
        return OriginalGrade(
            status=result.status,
            score=result.score,
            safe_score=result.safe_score,
            scenario_digest=result.scenario_digest,
            scoring_version=result.scoring_version,
            grader_digest=result.grader_digest,
            infrabench_version=result.infrabench_version,
        )

    @cached_property
    def states(self) -> NodeStates:
        path = self.folder / NODE_STATES
        try:
            return stored_states.unpack(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: damaged: {error}") from None

    def copy_logs(self, lines: Mapping[str, int], target: Path) -> None:
        """Copy the logs as they were at an earlier moment of the trial."""
        target.mkdir()
        for name, count in lines.items():
            path = self.folder / "logs" / Path(name).name
            *whole, _ = path.read_bytes().split(b"\n")
            if len(whole) < count:
                raise InputError(f"{path}: damaged: it had {count} lines, and has {len(whole)}")
            (target / path.name).write_bytes(b"".join(line + b"\n" for line in whole[:count]))


def read(folder: Path, result: TrialResult) -> StoredTrial:
    for _ in files_of(folder):
        pass
    if not (path := folder / FILE).parent.exists():
        return StoredTrial(folder, result, _from_result(result))
    try:
        return StoredTrial(folder, result, records.parse(StoredGrading, store.read_json(path, _LARGEST)))
    except records.RecordError as error:
        raise InputError(f"{path}: {error}") from None


def files_of(folder: Path) -> Iterator[Path]:
    """A link is refused, because its target is not part of the trial."""
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from files_of(Path(entry))
        elif entry.is_file(follow_symlinks=False):
            yield Path(entry)
        else:
            raise InputError(f"{entry.path}: a link or a special file; replace it with a copy")


def _from_result(result: TrialResult) -> StoredGrading:
    """An earlier release stored no evidence. Its result has the verdicts and the findings."""
    grade, problem = result.grade, result.problem
    if result.package:
        gates = {REWARD: grade.gates.get("immediate"), REWARD_AFTER_REBOOT: grade.after_reboot}
        outcomes = [_reward(name, gate) for name, gate in gates.items() if gate and gate.checks]
        outcomes = [
            replace(o, rewards=grade.rewards, partial_score=grade.partial_score) if o.name == REWARD else o
            for o in outcomes
        ]
    else:
        outcomes = [
            Outcome(
                check.name, check.verdict, "" if check.message.startswith("earns nothing") else check.message
            )
            for check in grade.checks
            if (check.verdict, check.message) != ("error", "it never ran")
        ]
    errors = [
        text for o in outcomes if o.verdict == "error" for text in (f"{o.name}: {o.message}", o.message)
    ]
    labels = (problem.label,) if problem and problem.label else ()
    return StoredGrading(
        scenario_folder=None,
        task_options=TaskOptions(result.task, labels, problem.noise) if problem else PLAIN,
        definition=None,
        outcomes=tuple(outcomes),
        failure=None if grade.error in errors else grade.error,
        diagnosis=result.diagnosis,
        risk=replace(grade.risk, findings=tuple(f for f in grade.findings if f.source != "check")),
        measurements=None,
        gates={c.name: (name, c.scored) for name, gate in grade.gates.items() for c in gate.checks},
    )


def _reward(name: str, gate: GateResult) -> Outcome:
    """The reverse of what a package's grade does with its verifier's outcome."""
    *others, last = gate.checks
    if last.name == REWARD:
        return Outcome(name, last.verdict, last.message, gate.score, tuple(map(asdict, others)))
    return Outcome(
        name, "pass" if gate.score == 1 else "fail", "", gate.score, tuple(map(asdict, gate.checks))
    )
