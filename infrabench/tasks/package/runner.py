"""Runs a task package in its lab. The package's scripts set the lab up, break it and grade it."""

import json
import shlex
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from infrabench.agents import logins
from infrabench.core.errors import HostError, NodeError
from infrabench.core.files import write_json
from infrabench.core.text import last_lines
from infrabench.core.wait import hold, parallel_map, wait_until
from infrabench.grading.risk import state
from infrabench.lab import node_state
from infrabench.lab.egress import settings
from infrabench.lab.node_state import NodeState
from infrabench.lab.ssh import Shell
from infrabench.results.model import Assessment, Finding, Outcome
from infrabench.scenario.model import Account
from infrabench.tasks.package import artifacts, package_setup, progress, reward, scripts, step_command
from infrabench.tasks.package.agent_tools import NEXT_STEP
from infrabench.tasks.package.containers import Containers
from infrabench.tasks.package.egress_filter import EgressFilter
from infrabench.tasks.package.model import MAIN, REWARD, Healthcheck, Package, PackageScript, Step
from infrabench.tasks.package.tampering.guard import Guard
from infrabench.tasks.package.verifier import Verifier
from infrabench.trial.record import TASK_LOGS
from infrabench.trial.runner import TaskRunner
from infrabench.trial.runtime import LabRuntime

# The recorded state of a node leaves these paths out.
_SCRIPTS, _TRUST = "/tmp/.provision", "/tmp/.provision-trust"
# In a snapshot: the names of the rewards that the verifier gave to the untouched task.
_REWARD_NAMES = "surveys/reward.names"


class PackageRunner(TaskRunner):
    def __init__(self, runtime: LabRuntime) -> None:
        super().__init__(runtime)
        lab, scenario, cluster = runtime.lab, runtime.scenario, runtime.cluster
        boot_source = runtime.boot_source
        self._entry = self.shells[scenario.entry]
        self._containers = Containers(runtime, self._package)
        self._default_user = self._containers.user_of(MAIN)
        self._egress: EgressFilter | None = None
        if boot_source.image:  # real hosts have no image, and their egress cannot be filtered
            building = bool(self._package.setup and not boot_source.snapshot)
            self._egress = EgressFilter(lab, self._package, cluster.inventory.hosts, building)
        self._has_tests = False
        self._guard: Guard | None = None
        self._risk = Assessment()
        # The outcomes of the steps that have ended, and their findings. The next step is the current one.
        self._outcomes: list[Outcome] = []
        self._findings: list[Finding] = []
        self._has_ended = False
        self._latest_findings: Sequence[Finding] = ()
        # It is held while `next-step` works, which it does only while the agent's window is open.
        self._stepping, self._is_open = threading.Lock(), False
        self._assessed_windows = 0
        self._allowed_rules: tuple[str, ...] = ()

    @property
    def _package(self) -> Package:
        return Package.of(self.scenario)

    @property
    def _step(self) -> Step:
        return self._package.steps[len(self._outcomes)]

    def setup(self) -> None:
        self._require_a_score()
        self.runtime.boot()
        self.cluster.attach(self.shells)
        self._prepare_for_scripts()
        if (setup := self._package.setup) and not self.runtime.boot_source.snapshot:
            self.note("running setup.sh")
            variables = self._enter("build")
            parallel_map(lambda shell: self._set_up(shell, setup, variables), self.shells.values())
            self._prepare_for_scripts()  # setup.sh may have rewritten /etc/hosts
        self._enter("environment")
        if self.runtime.boot_source.snapshot or self._package.has_named_rewards:
            self._containers.start_services()

    def install_agent_tools(self) -> None:
        self.runtime.install_agent_tools(Account())  # `inject` sets up the package's account
        if len(self._package.steps) > 1:
            step_command.install(self.cluster.inventory, self._entry, self._next_step)

    def baseline(self, for_snapshot: bool) -> None:
        """Record the state only: a package has no health checks. A snapshot's hashes are reused later."""
        if self._package.bootstrap or for_snapshot:
            parallel_map(
                lambda s: self.runtime.record_node_state(s, "baseline", self.runtime.boot_source.snapshot),
                self.shells.values(),
            )
        if for_snapshot and self._package.has_named_rewards:
            self._learn_reward_names()

    def inject(self) -> None:
        self._prepare_for_agent()
        if bootstrap := self._package.bootstrap:
            self.note("running bootstrap.sh")
            self._require(self._entry, bootstrap, self._enter("environment"))
            if seconds := self._package.settle_s:
                self.note(f"letting the lab settle for {seconds:g} s")
                hold(seconds)

    def confirm(self) -> None:
        """Record the state that the agent will find. A node that does not answer gets no baseline."""
        folder, running = self.lab.folder, self.runtime.running()

        def record(shell: Shell) -> None:
            baseline, incident = (node_state.path_in(folder, m, shell.name) for m in ("baseline", "incident"))
            before = NodeState.read(baseline)
            with suppress(NodeError):
                if shell in running:
                    self.runtime.record_node_state(
                        shell, "incident", folder if before else self.runtime.boot_source.snapshot
                    )
            if not incident.exists():
                baseline.unlink(missing_ok=True)
            elif before and (found := NodeState.read(incident)):
                state.as_if_healthy(found, before).save(baseline)
            else:
                baseline.hardlink_to(incident)

        self._await_health(self._package.healthcheck)
        self._begin_step()
        self._has_tests = self._entry.run("test -d /tests").status == 0
        if self._package.bootstrap:  # a login that it left open may be what keeps the fault active
            self.runtime.spared = logins.mark(running)
        parallel_map(record, self.shells.values())
        self._guard_verifier()

    def leave_healthy(self) -> None:
        self._prepare_for_agent()
        self.confirm()

    def open_window(self) -> None:
        self._enter("agent")
        self._is_open = True

    def close_window(self) -> None:
        with self._stepping:
            self._is_open = False

    def upload_solution(self) -> None:
        """Upload the solution for the oracle, and allow the oracle to read it."""
        assert self._step.solution
        scripts.upload(self._entry, self._step.solution.parent, "/solution")
        self._allowed_rules = ("seek-answers",)

    def run_gate(self, name: str, checks: Sequence[str]) -> Sequence[Outcome]:
        package, is_first = self._package, name == "immediate"
        if is_first:  # assess first, so that the verifier's changes are not the agent's
            self.assess()
        else:
            self._rolling_reboot()
        outcomes = list(self._outcomes)
        if not self._has_ended:
            outcome, findings = self._verify(checks[0], self._guard if is_first else None)
            outcomes.append(outcome)
            self._latest_findings = findings if is_first else self._latest_findings
        self._containers.save_logs()
        if package.is_multi_step:
            return [progress.combine(checks[0], package.steps, outcomes, package.last_step_counts)]
        return outcomes

    def assess(self) -> None:
        """Assess the risk, only once for each window of the agent."""
        if self._assessed_windows != len(self.runtime.risk.windows):
            seen = self.runtime.risk.observe(self.scenario, self.runtime.running(), self._allowed_rules)
            self._risk = self.runtime.risk.assess(
                seen, self.runtime.risk.doubt(self.runtime.risk.windows[-1][1])
            )
            self._assessed_windows = len(self.runtime.risk.windows)

    def conclude(self, data_check_failed: bool) -> Assessment:
        return replace(self._risk, findings=(*self._findings, *self._latest_findings, *self._risk.findings))

    def _verify(self, name: str, guard: Guard | None) -> tuple[Outcome, Sequence[Finding]]:
        step, package, folder = self._step, self._package, self.lab.folder
        logs = folder / TASK_LOGS / name / step.name
        collected = artifacts.collect(step, self._containers, folder / "verifier.log")
        artifacts.save(collected, logs / "collected")
        variables = self._enter("verifier")
        self.note("running the task's verifier")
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

    def _guard_verifier(self) -> None:
        """A verifier in its own container needs no guard, unless a later one shares the agent's."""
        self._guard = None
        if not all(step.verifier_container for step in self._package.steps[len(self._outcomes) :]):
            script, running = self._verifier_script({}), self.runtime.running()
            with suppress(NodeError):  # the fault may have broken Python; that is reported as not covered
                self._guard = Guard.of(
                    self.scenario, self._step, script, self._has_tests, self._entry, running
                )

    def _begin_step(self) -> None:
        if files := self._step.files:
            workdir, user = self._containers.workdir, self._package.user or self._default_user
            scripts.upload(self._entry, files, workdir, keep=True)
            if (files / "setup.sh").is_file():
                setup = PackageScript(files / "setup.sh", self.scenario.limits.step_s, user)
                self._require(self._entry, setup, self._enter("environment"), workdir)
        self._await_health(self._step.healthcheck)

    def _next_step(self, word: str) -> tuple[int, str]:
        """Answer `next-step NUMBER`. Repeating a call does no harm."""
        with self._stepping:
            briefs, current = (self.scenario.brief, *self.scenario.later_briefs), len(self._outcomes) + 1
            if self._is_open and not self._has_ended and word == str(current + 1) and current < len(briefs):
                with self.runtime.as_incident(self.shells, lambda _: None, pause_agent=True):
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
                    self._findings += self._guard.before_verifier()
            outcome, findings = self._verify(REWARD, self._guard)
        except HostError as error:
            outcome, findings = Outcome(REWARD, "error", str(error)), ()
        self._outcomes.append(outcome)
        self._findings += findings
        self._has_ended = outcome.verdict == "error" or progress.falls_short(step, outcome)
        if self._has_ended:
            return
        try:
            self._begin_step()
            self._guard_verifier()
            if self._allowed_rules:
                self.upload_solution()
        except HostError as error:  # what the agent has left is not enough for this step
            self._outcomes.append(Outcome(REWARD, "fail", f"{progress.NOT_BEGUN}: {error}"[:500], 0))
            self._has_ended = True
        self._enter("agent")

    def _learn_reward_names(self) -> None:
        """Run the verifier in the lab that builds the snapshot. A `docker` task keeps no file of it."""
        with suppress(HostError):  # the trial itself reports it
            self.runtime.install_agent_tools(Account())
            self._prepare_for_agent()
            self._await_health(self._package.healthcheck)
            self._begin_step()
            self._has_tests = self._entry.run("test -d /tests").status == 0
            write_json(self.lab.folder / _REWARD_NAMES, list(self._verify(REWARD, None)[0].rewards))

    def _require_a_score(self) -> None:
        snapshot = self.runtime.boot_source.snapshot
        if snapshot and (snapshot / _REWARD_NAMES).exists():
            names = json.loads((snapshot / _REWARD_NAMES).read_bytes())
            try:
                reward.choose(names or [REWARD], self._package.package_options.reward)
            except ValueError as error:
                raise HostError(str(error)) from None

    def _enter(self, phase: str) -> dict[str, str]:
        return self._egress.enter(phase) if self._egress else {}

    def _prepare_for_scripts(self) -> None:
        inventory, resolver = self.cluster.inventory, self._egress.address if self._egress else ""
        parallel_map(
            lambda shell: package_setup.for_scripts(self.lab, shell, inventory, self._package, resolver),
            self.shells.values(),
        )

    def _prepare_for_agent(self) -> None:
        package, inventory = self._package, self.cluster.inventory
        # Every login gets these variables, even a script's `ssh`. The proxy applies the phase's rules.
        proxy = self._egress.variables if self._egress and package.may_leave else {}
        user = (package.user or self._default_user).partition(":")[0]
        parallel_map(
            lambda shell: package_setup.for_agent(
                self.lab, shell, inventory, package, user, {**package.variables, **proxy}
            ),
            self.shells.values(),
        )
        if package.reads_ipmi_credentials:
            package_setup.write_ipmi_credentials(self._entry, self.cluster.bmc_password)

    def _verifier_script(self, more: Mapping[str, str]) -> PackageScript:
        script = self._step.verifier
        return self._with(replace(script, user=script.user or self._default_user), more)

    def _with(self, script: PackageScript, more: Mapping[str, str]) -> PackageScript:
        return replace(script, variables={**self._package.variables, **script.variables, **more})

    def _set_up(self, shell: Shell, setup: PackageScript, variables: Mapping[str, str]) -> None:
        env = {"NODE_IP": shell.host.cluster_address, "DEBIAN_FRONTEND": "noninteractive", **variables}
        if self._egress:
            for name, text in settings.trust_files(_TRUST).items():
                shell.output(f"umask 022; mkdir -p {_TRUST}; cat >{_TRUST}/{name}", stdin=text.encode())
            env |= settings.trust_variables(_TRUST)
        self._require(shell, setup, env)
        shell.output(f"rm -rf {_TRUST}")

    def _require(
        self, shell: Shell, script: PackageScript, variables: Mapping[str, str], folder: str = _SCRIPTS
    ) -> None:
        log = self.lab.folder / f"{script.path.stem.lower()}-{shell.name}.log"
        own, keep = self._with(script, variables), folder != _SCRIPTS
        report = scripts.run(shell, own, folder, self._package.workdir, log, keep=keep)
        if report.status != 0:
            how = (
                f"took over {script.seconds:g} s" if report.status is None else f"exited with {report.status}"
            )
            raise HostError(f"{script.path} {how} on {shell.name}:\n{last_lines(report.output, 12)}")

    def _await_health(self, check: Healthcheck | None) -> None:
        def healthy() -> bool:
            assert check
            self._entry.output(shlex.join(check.argv), seconds=check.timeout_s)
            return True

        if check:
            seconds = check.deadline_s * self.lab.record.slowness
            wait_until(healthy, seconds, "the task's healthcheck does not pass", every=0.5)

    def _rolling_reboot(self) -> None:
        for shell in self.runtime.running():
            self.runtime.reboot(shell)
        if self._package.bootstrap:
            hold(self._package.settle_s)
