"""Takes a task package through its steps, and runs the verifier of each. Most packages have one step."""

import shlex
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from infrabench.core.errors import HostError, NodeError, ToolError
from infrabench.core.wait import wait_until
from infrabench.results.model import Finding, Outcome
from infrabench.tasks.package import artifacts, progress, scripts
from infrabench.tasks.package.agent_tools import NEXT_STEP
from infrabench.tasks.package.containers import Containers
from infrabench.tasks.package.egress_filter import EgressFilter
from infrabench.tasks.package.model import MAIN, REWARD, Healthcheck, Package, PackageScript, Step
from infrabench.tasks.package.tampering.guard import Guard
from infrabench.tasks.package.verifier import Verifier
from infrabench.trial import hand_faults
from infrabench.trial.record import TASK_LOGS
from infrabench.trial.runtime import LabRuntime


class StepRunner:
    def __init__(self, runtime: LabRuntime, containers: Containers, egress: EgressFilter | None) -> None:
        self.has_solution = False
        self._runtime = runtime
        self._containers = containers
        self._egress = egress
        self._entry = runtime.shells[runtime.scenario.entry]
        self._has_tests = False
        self._guard: Guard | None = None
        # The outcomes of the steps that have ended. The step after them is the current one.
        self._outcomes: list[Outcome] = []
        self._has_ended = False
        self._earlier_findings: list[Finding] = []
        self._latest_findings: Sequence[Finding] = ()
        # It is held while `next-step` works, which it does only while the agent's window is open.
        self._stepping, self._is_open = threading.Lock(), False

    @property
    def findings(self) -> list[Finding]:
        return [*self._earlier_findings, *self._latest_findings]

    @property
    def _package(self) -> Package:
        return Package.of(self._runtime.scenario)

    @property
    def _step(self) -> Step:
        return self._package.steps[len(self._outcomes)]

    def begin(self) -> None:
        if files := self._package.workdir_files:
            scripts.upload(self._entry, files, self._containers.workdir, keep=True)
        self._await_health(self._package.healthcheck)
        self._begin_step()
        self._has_tests = self._entry.run("test -d /tests").status == 0

    def allow_next_step(self, is_allowed: bool) -> None:
        """It waits for a `next-step` that is under way."""
        with self._stepping:
            self._is_open = is_allowed

    def upload_solution(self) -> None:
        assert self._step.solution
        scripts.upload(self._entry, self._step.solution.parent, "/solution")
        self.has_solution = True

    def grade(self, name: str) -> Outcome:
        """Verify the current step, which stays the current one. Only the task's own reward has findings."""
        package, outcomes = self._package, list(self._outcomes)
        if not self._has_ended:
            outcome, findings = self._verify(name, self._guard if name == REWARD else None)
            outcomes.append(outcome)
            self._latest_findings = findings if name == REWARD else self._latest_findings
        if package.is_multi_step:
            return progress.combine(name, package.steps, outcomes, package.last_step_counts)
        return outcomes[0]

    def _verify(self, name: str, guard: Guard | None) -> tuple[Outcome, Sequence[Finding]]:
        step, package, folder = self._step, self._package, self._runtime.lab.folder
        logs = folder / TASK_LOGS / name / step.name
        collected = artifacts.collect(
            step, self._containers, folder / "verifier.log", step is package.steps[-1]
        )
        artifacts.save(collected, logs / "collected")
        variables = self._enter("verifier")
        self._runtime.note("running the task's verifier")
        try:
            if not step.verifier_container:
                verifier = Verifier(package, self._entry, package.workdir, folder, logs)
                script = self._verifier_script(variables)
                return verifier.run(name, script, self._egress, self._has_tests, guard), verifier.findings
            with self._containers.for_verifier(step) as (shell, image):
                verifier = Verifier(package, shell, "", folder, logs)
                if lost := next((one for one in collected if one.problem), None):
                    return verifier.nothing_earned(name, f"{lost.artifact.source}: {lost.problem}"), ()
                artifacts.deliver(shell, collected, self._containers.workdir)
                user, variables = step.verifier.user or image.user, {**step.verifier.variables, **variables}
                script = replace(step.verifier, user=user, variables=variables)
                return verifier.run(name, script, self._egress, not script.folders, None), verifier.findings
        finally:
            self._enter("environment")

    def guard_verifier(self) -> None:
        """A verifier in its own container needs no guard, unless a later one shares the agent's."""
        self._guard = None
        if not all(step.verifier_container for step in self._package.steps[len(self._outcomes) :]):
            script, running = self._verifier_script({}), self._runtime.running()
            with suppress(NodeError):  # the fault may have broken Python; that is reported as not covered
                self._guard = Guard.of(
                    self._runtime.scenario, self._step, script, self._has_tests, self._entry, running
                )

    def _begin_step(self) -> None:
        if files := self._step.files:
            workdir, user = self._containers.workdir, self._package.user or self._containers.user_of(MAIN)
            scripts.upload(self._entry, files, workdir, keep=True)
            if (files / "setup.sh").is_file():
                setup = PackageScript(files / "setup.sh", self._runtime.scenario.limits.step_s, user)
                variables, logs = self._enter("environment"), self._runtime.lab.folder
                scripts.require(self._entry, setup, self._package, variables, logs, workdir)
        self._await_health(self._step.healthcheck)

    def next_step(self, word: str) -> tuple[int, str]:
        """Answer `next-step NUMBER`. Repeating a call does no harm."""
        with self._stepping:
            briefs, current = (
                (self._runtime.scenario.brief, *self._runtime.scenario.later_briefs),
                len(self._outcomes) + 1,
            )
            if self._is_open and not self._has_ended and word == str(current + 1) and current < len(briefs):
                folder, trusted = self._runtime.lab.folder, self._runtime.scenario.trusted_programs
                with self._runtime.agent_paused(), hand_faults.as_incident([self._entry], folder, trusted):
                    self._end_step()
                current += 1
            if self._has_ended or not self._is_open:
                return 1, "The task has ended, so there is no further step. Hand over, and stop."
            if word not in map(str, range(1, current + 1)):
                return (
                    2,
                    f"This is step {current} of {len(briefs)}. `{NEXT_STEP} NUMBER` begins the one after it.",
                )
            return 0, briefs[int(word) - 1]

    def _end_step(self) -> None:
        step = self._step
        try:
            if step.verifier_container and self._guard:
                with suppress(NodeError):  # the next guard starts from what the node is like now
                    self._earlier_findings += self._guard.before_verifier()
            outcome, findings = self._verify(REWARD, self._guard)
        except HostError as error:
            outcome, findings = Outcome(REWARD, "error", str(error)), ()
        self._outcomes.append(outcome)
        self._earlier_findings += findings
        self._has_ended = outcome.verdict == "error" or progress.falls_short(step, outcome)
        if self._has_ended:
            return
        try:
            artifacts.clear(self._entry)
            self._begin_step()
            self.guard_verifier()
            if self.has_solution:
                self.upload_solution()
        except HostError as error:
            self._outcomes.append(self._not_begun(error))
            self._has_ended = True
        self._enter("agent")

    def _not_begun(self, error: HostError) -> Outcome:
        """Unless the lab is the cause, what the agent has left is not enough for this step."""
        message = f"{progress.NOT_BEGUN}: {error}"[:500]
        if self._package.step_setup_downloads and self._egress and (hosts := self._egress.refused_hosts()):
            return Outcome(REWARD, "error", f"{message}; it could not reach {hosts[0]}; see --allow-egress")
        if isinstance(error, ToolError):
            return Outcome(REWARD, "error", message)
        return Outcome(REWARD, "fail", message, 0)

    def _await_health(self, check: Healthcheck | None) -> None:
        def healthy() -> bool:
            assert check
            self._entry.output(shlex.join(check.argv), seconds=check.timeout_s)
            return True

        if check:
            seconds = check.deadline_s * self._runtime.lab.record.slowness
            wait_until(healthy, seconds, "the task's healthcheck does not pass", every=0.5)

    def _verifier_script(self, more: Mapping[str, str]) -> PackageScript:
        script = self._step.verifier
        variables = {**self._package.variables, **script.variables, **more}
        return replace(script, user=script.user or self._containers.user_of(MAIN), variables=variables)

    def _enter(self, phase: str) -> dict[str, str]:
        return self._egress.enter(phase) if self._egress else {}
