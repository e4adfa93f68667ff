"""A task package in the format of InfraBench or Harbor, as a `Task`."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from infrabench.agents.agent import Agent
from infrabench.agents.script import Script
from infrabench.core.errors import InputError
from infrabench.core.files import digest
from infrabench.lab.backend import Backend
from infrabench.lab.backend_selection import kind_of
from infrabench.results.events import Note
from infrabench.results.model import Assessment, Grade, Mode, Outcome, Provenance
from infrabench.scenario import definition
from infrabench.scenario.definition import Definition
from infrabench.scenario.digest import of_each_file
from infrabench.scenario.folder import find, refuse_escapes, scenario_file
from infrabench.scenario.model import Criterion, Scenario
from infrabench.scenario.options import PLAIN
from infrabench.tasks.package import files, image, load, reward
from infrabench.tasks.package.agent_tools import NEXT_STEP
from infrabench.tasks.package.model import MAIN, Package
from infrabench.trial.client import SupervisorClient
from infrabench.trial.runner import TaskRunner
from infrabench.trial.supervisor import Caller, Request
from infrabench.trial.task import LoadRequest, Task

if TYPE_CHECKING:
    from infrabench.tasks.package.runner import PackageRunner

_SUBSTITUTIONS = {
    ("vm", "container"): "VM: container",
    ("vm-cluster", "container"): "VMs: containers",
    ("cloudlab", "container"): "bare metal: containers, with simulated BMCs",
    ("cloudlab", "vm"): "bare metal: VMs, with simulated BMCs",
}


class PackageTask(Task):
    @classmethod
    def load(cls, request: LoadRequest) -> Scenario | None:
        if scenario_file(request.folder) or not (path := find(request.folder, "task.toml")):
            return None
        if request.task_options != PLAIN:
            raise InputError(f"{path}: a task package has no --task, --problem or --noise; leave them out")
        refuse_escapes(request.folder)
        return load.load(path, request.seed, request.package_options)

    @property
    def _package(self) -> Package:
        return Package.of(self.scenario)

    def runner(self) -> type[TaskRunner]:
        from infrabench.tasks.package.runner import PackageRunner

        return PackageRunner

    def oracle(self, name: str | None) -> Agent:
        if name is not None:
            raise self._no_such_agent(f"oracle:{name}")
        if not self.scenario.solutions:
            raise InputError(
                f"--agent: {self.scenario.name} has no solution/solve.sh, and so no oracle; name another"
            )
        variables = [f"{key}={value}" for key, value in self._package.solution_variables.items()]
        lines = []
        for number, step in enumerate(self._package.steps, 1):
            assert step.solution
            lines += [f"{NEXT_STEP} {number} || exit"] * (number > 1)
            start = [*files.interpreter(step.solution), f"/solution/{step.solution.name}"]
            lines.append(shlex.join(["env", *variables, *start]))
        lines[-1] = f"exec {lines[-1]}"
        return _Oracle({"script": "\n".join([*lines, ""]).encode()}, "script")

    def control(self, name: str) -> Agent:
        raise self._no_such_agent(f"control:{name}")

    def score(
        self,
        criteria: Sequence[Criterion],
        outcomes: Iterable[Outcome],
        failure: str | None,
        risk: Assessment | None,
    ) -> Grade:
        return reward.grade(criteria, outcomes, failure, risk)

    def digest(self) -> str:
        scenario = self.scenario
        options = scenario.package_options.to_json()
        return digest(of_each_file(scenario), scenario.name, options, *scenario.stack.sources)

    def definition(self, digest: str) -> Definition:
        """The folder `environment` makes the incident, and the folder `tests` judges it."""
        scenario, package = self.scenario, self._package
        judges = [(s.verifier, s.verifier_container, s.collect, s.artifacts) for s in package.steps]
        whole = definition.of_scenario(
            scenario,
            definition.hash_of((judges, package.last_step_counts, package.package_options.reward), scenario),
        )
        steps = [(step.brief, step.files, step.healthcheck, step.min_rewards) for step in package.steps[1:]]
        environment = find(scenario.folder, "environment"), package.services, package.steps[0].files, steps
        settings = package.user, package.workdir, package.variables, package.wants, package.healthcheck
        return Definition(
            definition.hash_of((whole.incident, environment), scenario),
            {**whole.setup, "task.toml": definition.hash_of(settings, scenario)},
            whole.checks,
            whole.risk,
        )

    def build_images(self, note: Note) -> Mapping[str, Path]:
        images = {}
        for name, container in self._package.containers.items():
            about = self.scenario.name if name == MAIN else f"{self.scenario.name} ({name})"
            images[name] = image.obtain(container.build, about, note)
            if not container.settings.is_sidecar:
                image.require_bash(images[name], container.build)
        return images

    def snapshot_inputs(self) -> list[object]:
        package = self._package
        # setup.sh may read any file in its folder.
        setup = [package.setup.path.parent, package.variables, package.workdir] if package.setup else []
        # The snapshot holds the names of the verifier's rewards.
        names = [*package.test_folders, package.package_options.allow_egress] * package.has_named_rewards
        ours = [] if package.main else [Path(__file__).with_name("on_node") / "unmask-timers.sh"]
        return [package.type, package.network, package.numbers, package.aliases, *setup, *names, *ours]

    def warnings(self) -> Sequence[str]:
        return self._package.warnings

    def provenance(self, backend: Backend | None) -> Provenance:
        package = self._package
        substitutions, notices = list(package.substitutions), package.notices
        if backend and (change := _SUBSTITUTIONS.get((package.type, kind_of(backend.name).node_type))):
            substitutions.append(change)
        if (cloud_image := getattr(backend, "cloud_image", None)) and not package.cloud_image:
            substitutions.append(f"image base: {cloud_image.absolute()}")
        if backend and not backend.sealed:
            substitutions = [re.sub(r": base$", ": the hosts' own system", text) for text in substitutions]
            notices = ()
        return Provenance(package.type, tuple(substitutions), notices, package.package_options.to_json())

    def require_mode(self, mode: Mode) -> None:
        if mode != "full":
            raise InputError(
                f"--mode: {self.scenario.name} is a task package, which decides its agent's rights; use full"
            )

    def require_certifiable(self) -> None:
        raise InputError(
            f"{self.scenario.folder}: a task package has no controls, so its reward stays uncertified; "
            "try it with `infrabench run` and --agent oracle --agent noop"
        )

    @staticmethod
    def _no_such_agent(spec: str) -> InputError:
        return InputError(f"--agent: a task package has no {spec[:80]!r}; use oracle, noop or script:FILE")


class _UploadSolution(Request["PackageRunner", None]):
    def run(self, subject: "PackageRunner", caller: Caller[None]) -> None:
        subject.upload_solution()


class _Oracle(Script):
    def prepare(self, supervisor: SupervisorClient, seconds: float) -> Agent:
        supervisor.ask(_UploadSolution())
        return self
