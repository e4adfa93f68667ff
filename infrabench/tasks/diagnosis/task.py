"""The tasks detection, localization and analysis. Also mitigation, if the stack has telemetry."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from infrabench.agents.agent import Agent
from infrabench.agents.script import Script
from infrabench.core.errors import InputError
from infrabench.results.diagnosis import MITIGATION
from infrabench.scenario.model import Scenario
from infrabench.tasks.diagnosis import answer, question
from infrabench.tasks.diagnosis.telemetry import evidence
from infrabench.trial import loader
from infrabench.trial.runner import TaskRunner
from infrabench.trial.task import LoadRequest, Task


class DiagnosisTask(Task):
    names = tuple(answer.ANSWER_CHECKS)

    @classmethod
    def load(cls, request: LoadRequest) -> Scenario | None:
        task = request.task_options.task
        drawing_seed, healthy = question.twin(request.seed, task)
        scenario = request.parse(drawing_seed) if task in (MITIGATION, *cls.names) else None
        if not scenario or (task == MITIGATION and not scenario.diagnosis.has_telemetry):
            return None
        scenario = replace(question.ask(scenario), seed=request.seed)
        return question.without_faults(scenario) if healthy else scenario

    def runner(self) -> type[TaskRunner]:
        from infrabench.tasks.diagnosis.runner import DiagnosisRunner

        return DiagnosisRunner

    def oracle(self, name: str | None) -> Agent:
        """The oracle knows the answer. It proves that grading works, not that the answer can be found."""
        if not answer.is_wanted(self.scenario):
            return super().oracle(name)
        if name is not None:
            raise _not_an_answer(f"oracle:{name}")
        diagnosis = self.scenario.diagnosis
        queries = [evidence.query_for(item) for item in diagnosis.chain]
        lines = [["telemetry", *words] for words in queries or [["alerts"]] * diagnosis.has_telemetry]
        lines.append(["submit", *answer.key(self.scenario.task_options.task, diagnosis.truth)])
        return Script({"script": "\n".join(["set -e", *map(shlex.join, lines), ""]).encode()}, "script")

    def control(self, name: str) -> Agent:
        if answer.is_wanted(self.scenario):
            raise _not_an_answer(f"control:{name}")
        return super().control(name)

    def healthy_twins(self, incidents: Sequence[Scenario]) -> list[Scenario]:
        if not any(incident.diagnosis.chain for incident in incidents):
            return []
        options = replace(
            self.scenario.task_options, task="detection", noise=self.scenario.diagnosis.has_noise
        )
        pair = (loader.load(self.scenario.folder, seed, task_options=options) for seed in (1, 2))
        return [scenario for scenario in pair if scenario.is_healthy]

    def false_evidence(self, incidents: Sequence[Scenario], logs: Path) -> list[str]:
        if not (records := evidence.read(logs)):
            return ["its telemetry was not saved"]
        items = dict.fromkeys(item for incident in incidents for item in incident.diagnosis.chain)
        return [f"the healthy twin shows {item}" for item in items if any(r.shows(item, 0) for r in records)]


def _not_an_answer(spec: str) -> InputError:
    return InputError(f"--agent: {spec[:80]!r} is a fix, and submits no answer; leave out --task")
