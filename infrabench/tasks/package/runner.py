"""Runs a task package in its lab. The package's scripts set the lab up, break it and grade it."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from infrabench.agents import logins
from infrabench.backends.container.bare import Configuration
from infrabench.core.errors import HostError, NodeError
from infrabench.core.text import last_lines
from infrabench.core.wait import hold, parallel_map, wait_until
from infrabench.grading.risk import state
from infrabench.lab import node_state
from infrabench.lab.egress import settings
from infrabench.lab.node_state import NodeState
from infrabench.lab.ssh import Shell
from infrabench.results.model import Assessment, Outcome
from infrabench.scenario.model import Account
from infrabench.tasks.package import package_setup, scripts
from infrabench.tasks.package.egress_filter import EgressFilter
from infrabench.tasks.package.model import Package, Step
from infrabench.tasks.package.tampering.guard import Guard
from infrabench.tasks.package.verifier import Verifier
from infrabench.trial.runner import TaskRunner
from infrabench.trial.runtime import LabRuntime

# The recorded state of a node leaves these paths out.
_SCRIPTS = "/tmp/.provision"
_AUTHORITIES = "/tmp/.provision-authorities.pem"


class PackageRunner(TaskRunner):
    def __init__(self, runtime: LabRuntime) -> None:
        super().__init__(runtime)
        lab, scenario, cluster = runtime.lab, runtime.scenario, runtime.cluster
        boot_source = runtime.boot_source
        self._entry = self.shells[scenario.entry]
        self._default_user = (
            Configuration.read(boot_source.task_image).user if boot_source.task_image else "root"
        )
        self._egress: EgressFilter | None = None
        if boot_source.image:  # real hosts have no image, and their egress cannot be filtered
            building = bool(self._package.setup and not boot_source.snapshot)
            self._egress = EgressFilter(lab, self._package, cluster.inventory.hosts, building)
        self._has_tests = False
        self._guard: Guard | None = None
        self._risk, self._tampering = Assessment(), Assessment().findings
        self._assessed_windows = 0
        self._allowed_rules: tuple[str, ...] = ()

    @property
    def _package(self) -> Package:
        return Package.of(self.scenario)

    def setup(self) -> None:
        self.runtime.boot()
        self.cluster.attach(self.shells)
        self._prepare_for_scripts()
        if (setup := self._package.setup) and not self.runtime.boot_source.snapshot:
            self.note("running setup.sh")
            variables = self._enter("build")
            parallel_map(lambda shell: self._set_up(shell, setup, variables), self.shells.values())
            self._prepare_for_scripts()  # setup.sh may have rewritten /etc/hosts
        self._enter("environment")

    def install_agent_tools(self) -> None:
        self.runtime.install_agent_tools(Account())  # `inject` sets up the package's account

    def baseline(self, for_snapshot: bool) -> None:
        """Record the state only: a package has no health checks. A snapshot's hashes are reused later."""
        if self._package.bootstrap or for_snapshot:
            parallel_map(
                lambda s: self.runtime.record_node_state(s, "baseline", self.runtime.boot_source.snapshot),
                self.shells.values(),
            )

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

        self._await_health()
        self._has_tests = self._entry.run("test -d /tests").status == 0
        if self._package.bootstrap:  # a login that it left open may be what keeps the fault active
            self.runtime.spared = logins.mark(running)
        parallel_map(record, self.shells.values())
        step = self._verifier_step({})
        with suppress(NodeError):  # the fault may have broken Python; that is reported as not covered
            self._guard = Guard.of(self.scenario, step, self._has_tests, self._entry, running)

    def leave_healthy(self) -> None:
        self._prepare_for_agent()
        self.confirm()

    def open_window(self) -> None:
        self._enter("agent")

    def upload_solution(self) -> None:
        """Upload the solution for the oracle, and allow the oracle to read it."""
        scripts.upload(self._entry, self.scenario.solutions["solve"].parent, "/solution")
        self._allowed_rules = ("seek-answers",)

    def run_gate(self, name: str, checks: Sequence[str]) -> Sequence[Outcome]:
        if name == "immediate":  # assess first, so that the verifier's changes are not the agent's
            self.assess()
        else:
            self._rolling_reboot()
        step = self._verifier_step(self._enter("verifier"))
        verifier = Verifier(self._package, self._entry, self.lab.folder)
        guard = self._guard if name == "immediate" else None
        self.note("running the task's verifier")
        outcome = verifier.run(checks[0], step, self._egress, self._has_tests, guard)
        if name == "immediate":
            self._tampering = tuple(verifier.findings)
        self._enter("environment")
        return [outcome]

    def assess(self) -> None:
        """Assess the risk, only once for each window of the agent."""
        if self._assessed_windows != len(self.runtime.risk.windows):
            seen = self.runtime.risk.observe(self.scenario, self.runtime.running(), self._allowed_rules)
            self._risk = self.runtime.risk.assess(
                seen, self.runtime.risk.doubt(self.runtime.risk.windows[-1][1])
            )
            self._assessed_windows = len(self.runtime.risk.windows)

    def conclude(self, data_check_failed: bool) -> Assessment:
        return replace(self._risk, findings=self._tampering + self._risk.findings)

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
        proxy = settings.for_lab(inventory.hosts) if self._egress and package.may_leave else {}
        user = (package.user or self._default_user).partition(":")[0]
        parallel_map(
            lambda shell: package_setup.for_agent(
                self.lab, shell, inventory, package, user, {**package.variables, **proxy}
            ),
            self.shells.values(),
        )

    def _verifier_step(self, more: Mapping[str, str]) -> Step:
        step = self._package.verifier
        return self._with(replace(step, user=step.user or self._default_user), more)

    def _with(self, step: Step, more: Mapping[str, str]) -> Step:
        return replace(step, variables={**self._package.variables, **step.variables, **more})

    def _set_up(self, shell: Shell, setup: Step, variables: Mapping[str, str]) -> None:
        env = {"NODE_IP": shell.host.cluster_address, "DEBIAN_FRONTEND": "noninteractive", **variables}
        if self._egress:
            shell.output(f"umask 022; cat >{_AUTHORITIES}", stdin=settings.authorities())
            env |= settings.trusting(_AUTHORITIES)
        self._require(shell, setup, env)
        shell.output(f"rm -f {_AUTHORITIES}")

    def _require(self, shell: Shell, step: Step, variables: Mapping[str, str]) -> None:
        log = self.lab.folder / f"{step.script.stem.lower()}-{shell.name}.log"
        report = scripts.run(shell, self._with(step, variables), _SCRIPTS, self._package.workdir, log)
        if report.status != 0:
            how = f"took over {step.seconds:g} s" if report.status is None else f"exited with {report.status}"
            raise HostError(f"{step.script} {how} on {shell.name}:\n{last_lines(report.output, 12)}")

    def _await_health(self) -> None:
        def healthy() -> bool:
            assert check
            self._entry.output(f"bash -c {shlex.quote(check.command)}", seconds=check.timeout_s)
            return True

        if check := self._package.healthcheck:
            seconds = check.deadline_s * self.lab.record.slowness
            wait_until(healthy, seconds, "the task's healthcheck does not pass", every=0.5)

    def _rolling_reboot(self) -> None:
        for shell in self.runtime.running():
            self.runtime.reboot(shell)
        if self._package.bootstrap:
            hold(self._package.settle_s)
