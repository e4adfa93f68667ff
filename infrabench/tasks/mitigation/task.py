"""Mitigation, the default task."""

from infrabench.results.diagnosis import MITIGATION
from infrabench.scenario.model import Scenario
from infrabench.trial.runner import TaskRunner
from infrabench.trial.task import LoadRequest, Task


class MitigationTask(Task):
    names = (MITIGATION,)
    is_default = True

    @classmethod
    def load(cls, request: LoadRequest) -> Scenario | None:
        return request.parse(request.seed) if request.task_options.task == MITIGATION else None

    def runner(self) -> type[TaskRunner]:
        from infrabench.tasks.mitigation.runner import MitigationRunner

        return MitigationRunner
