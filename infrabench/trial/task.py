"""What a kind of task must provide on the controller. docs/plugins.md has an example."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from infrabench import plugins
from infrabench.agents.agent import Agent
from infrabench.agents.script import Script
from infrabench.autonomy.options import VIEWER
from infrabench.core.errors import InputError
from infrabench.core.text import suggest
from infrabench.grading import scoring
from infrabench.lab.backend import Backend
from infrabench.results.events import Note
from infrabench.results.model import Assessment, Grade, Mode, Outcome, Provenance
from infrabench.scenario import definition, digest, load
from infrabench.scenario.definition import Definition
from infrabench.scenario.folder import scenario_file
from infrabench.scenario.model import Criterion, Scenario
from infrabench.scenario.options import PackageOptions, TaskOptions
from infrabench.trial.runner import TaskRunner


@dataclass(frozen=True)
class LoadRequest:
    folder: Path
    seed: int
    task_options: TaskOptions
    package_options: PackageOptions
    # Whether to check the values of the other seeds too.
    every_seed: bool = False
    _parsed: dict[int, Scenario] = field(default_factory=dict)

    def parse(self, seed: int) -> Scenario | None:
        """The folder's scenario.yaml, if it has one. Several tasks may look at it, and it is read once."""
        if seed not in self._parsed and scenario_file(self.folder):
            self._parsed[seed] = load.parse(self.folder, seed, self.task_options, self.every_seed)
        return self._parsed.get(seed)


class Task(ABC):
    """A subclass needs only `load` and `runner`. The other methods suit a scenario.yaml as they are."""

    # The values of `--task` that it serves.
    names: ClassVar[tuple[str, ...]] = ()
    # The default is offered a folder last.
    is_default: ClassVar[bool] = False

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario

    @classmethod
    @abstractmethod
    def load(cls, request: LoadRequest) -> Scenario | None:
        """None if the folder, with these options, is another kind of task."""

    @abstractmethod
    def runner(self) -> type[TaskRunner]:
        """The class that works in the lab. Import it in here, so that other commands start quickly."""

    def oracle(self, name: str | None) -> Agent:
        """The reference solution, or another one by its name."""
        return self._script("oracle", (name or "solve").lower(), self.scenario.solutions)

    def control(self, name: str) -> Agent:
        """A wrong solution."""
        scripts = {key: control.script for key, control in self.scenario.controls.items()}
        return self._script("control", name.lower(), scripts)

    def score(
        self,
        criteria: Sequence[Criterion],
        outcomes: Iterable[Outcome],
        failure: str | None,
        risk: Assessment | None,
    ) -> Grade:
        return scoring.grade(criteria, outcomes, failure, risk, [node.name for node in self.scenario.nodes])

    def digest(self) -> str:
        """It changes with every file and option that defines the task."""
        return digest.of_scenario(self.scenario)

    def definition(self, digest: str) -> Definition:
        """The hashes by which `regrade` tells which verdicts are still valid. `digest` is this task's."""
        return definition.of_scenario(self.scenario, digest)

    def build_images(self, note: Note) -> Mapping[str, Path]:
        """The cached images for `BootSource.task_images`."""
        return {}

    def snapshot_inputs(self) -> list[object]:
        """What the runner's `setup` depends on, beside the nodes, the stack and the workload."""
        return []

    def warnings(self) -> Sequence[str]:
        """For `scenario validate`."""
        return ()

    def provenance(self, backend: Backend | None) -> Provenance | None:
        """How a third party's task is run differently from what it asks for. The backend may be unknown."""
        return None

    def require_mode(self, mode: Mode) -> None:
        """Raise `InputError` if the task cannot run in this mode."""
        if mode != "full" and self.scenario.account.user == VIEWER:
            raise InputError(f"--mode: {mode} needs the user name {VIEWER}; give agent.user another name")

    def require_certifiable(self) -> None:
        if not self.scenario.controls:
            raise InputError(
                f"{self.scenario.folder}: no controls; add a wrong fix under controls/, and declare it"
            )

    def healthy_twins(self, incidents: Sequence[Scenario]) -> list[Scenario]:
        """The labs without a fault that the certification of these incidents also needs."""
        return []

    def false_evidence(self, incidents: Sequence[Scenario], logs: Path) -> list[str]:
        """The evidence for these incidents that a healthy twin's logs show too."""
        return []

    def _script(self, kind: str, name: str, scripts: Mapping[str, Path]) -> Script:
        if name not in scripts:
            spec = f"{kind}:{name}"[:80]
            raise InputError(f"--agent: {self.scenario.name} has no {spec!r}; {suggest(name, scripts)}")
        # A control is usually the reference fix with a step left out, so it gets that folder too.
        return Script.with_folders(scripts[name], self.scenario.solutions["solve"].parent)


def task_of(scenario: Scenario) -> Task:
    task: Task = plugins.load("tasks", scenario.kind)(scenario)
    return task
