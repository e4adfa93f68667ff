"""The trials of a campaign or a certification, divided into finished trials and missing trials."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from infrabench.campaign import resume
from infrabench.campaign.agent_spec import AgentSpec
from infrabench.results.events import Note
from infrabench.results.model import TrialResult
from infrabench.scenario.model import Scenario
from infrabench.trial.spec import label_of


@dataclass(frozen=True)
class PlannedTrial:
    scenario: Scenario
    agent_spec: AgentSpec
    attempt: int
    key: resume.Key
    # An earlier result cannot replace a trial that has a human agent, or whose lab is to be kept.
    always_runs: bool = False

    @property
    def label(self) -> str:
        return label_of(self.scenario, self.agent_spec.label)


class Plan:
    def __init__(self, trials: Sequence[PlannedTrial], out: Path, note: Note) -> None:
        self.out = out
        self.finished = resume.Finished(out, note)
        self._found = [None if trial.always_runs else self.finished.get(trial.key) for trial in trials]
        self.missing = [trial for trial, found in zip(trials, self._found, strict=True) if not found]
        self.earlier = [result for result in self._found if result]

    def claimed(self, trial: PlannedTrial, note: Note) -> AbstractContextManager[TrialResult | None]:
        """Lock a missing trial. The block gets a result if another command has finished the trial by now."""
        return nullcontext() if trial.always_runs else self.finished.claimed(trial.key, note)

    def with_new(self, results: Sequence[TrialResult]) -> list[TrialResult]:
        """Add the results of the missing trials, and return all results in the planned order."""
        new = iter(results)
        return [found or next(new) for found in self._found]
