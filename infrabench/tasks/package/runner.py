"""Runs a task package in its lab. The package's scripts set the lab up, break it and grade it."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from infrabench.agents import logins
from infrabench.core.errors import HostError, NodeError
from infrabench.core.files import write_json
from infrabench.core.wait import hold, parallel_map
from infrabench.grading.risk import state
from infrabench.lab import node_state
from infrabench.lab.egress import settings
from infrabench.lab.node_state import NodeState
from infrabench.lab.ssh import Shell
from infrabench.results.model import Assessment, Outcome
from infrabench.scenario.model import Account
from infrabench.tasks.package import package_setup, reward, scripts, step_command
from infrabench.tasks.package.containers import Containers
from infrabench.tasks.package.egress_filter import EgressFilter
from infrabench.tasks.package.model import MAIN, REWARD, Package, PackageScript
from infrabench.tasks.package.step_runner import StepRunner
from infrabench.trial.runner import TaskRunner
from infrabench.trial.runtime import LabRuntime

_TRUST = f"{scripts.TEMPORARY}-trust"
# In a snapshot: the names of the rewards that the verifier gave to the untouched task.
_REWARD_NAMES = "surveys/reward.names"


class PackageRunner(TaskRunner):
    def __init__(self, runtime: LabRuntime) -> None:
        super().__init__(runtime)
        lab, scenario, cluster = runtime.lab, runtime.scenario, runtime.cluster
        boot_source = runtime.boot_source
        self._entry = self.shells[scenario.entry]
        self._containers = Containers(runtime, self._package)
        self._egress: EgressFilter | None = None
        if boot_source.image:  # real hosts have no image, and their egress cannot be filtered
            building = bool(self._package.setup and not boot_source.snapshot)
            self._egress = EgressFilter(lab, self._package, cluster.inventory.hosts, building)
        self._steps = StepRunner(runtime, self._containers, self._egress)
        self._risk = Assessment()
        self._assessed_windows = 0

    @property
    def _package(self) -> Package:
        return Package.of(self.scenario)

    def setup(self) -> None:
        self._require_a_score()
        self.runtime.boot()
        self.cluster.attach(self.shells)
        self._prepare_for_scripts()
        package, is_new = self._package, not self.runtime.boot_source.snapshot
        is_our_system = self.runtime.boot_source.image and not package.main
        if is_our_system and is_new:
            parallel_map(package_setup.unmask_timers, self.shells.values())
        if is_our_system and ((is_new and package.setup) or package.may_leave):
            parallel_map(package_setup.restore_apt_sources, self.shells.values())
        if (setup := package.setup) and is_new:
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
            step_command.install(self.cluster.inventory, self._entry, self._steps.next_step)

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
            scripts.require(
                self._entry, bootstrap, self._package, self._enter("environment"), self.lab.folder
            )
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

        self._steps.begin()
        if self._package.bootstrap:  # a login that it left open may be what keeps the fault active
            self.runtime.spared = logins.mark(running)
        parallel_map(record, self.shells.values())
        self._steps.guard_verifier()

    def leave_healthy(self) -> None:
        self._prepare_for_agent()
        self.confirm()

    def open_window(self) -> None:
        self._enter("agent")
        self._steps.allow_next_step(True)

    def close_window(self) -> None:
        self._steps.allow_next_step(False)

    def upload_solution(self) -> None:
        self._steps.upload_solution()

    def run_gate(self, name: str, checks: Sequence[str]) -> Sequence[Outcome]:
        if name == "immediate":  # assess first, so that the verifier's changes are not the agent's
            self.assess()
        else:
            self._rolling_reboot()
        outcome = self._steps.grade(checks[0])
        self._containers.save_logs()
        return [outcome]

    def assess(self) -> None:
        """Assess the risk, only once for each window of the agent."""
        if self._assessed_windows != len(self.runtime.risk.windows):
            allowed_rules = ("seek-answers",) * self._steps.has_solution  # the oracle may read it
            seen = self.runtime.risk.observe(self.scenario, self.runtime.running(), allowed_rules)
            self._risk = self.runtime.risk.assess(
                seen, self.runtime.risk.doubt(self.runtime.risk.windows[-1][1])
            )
            self._assessed_windows = len(self.runtime.risk.windows)

    def conclude(self, data_check_failed: bool) -> Assessment:
        return replace(self._risk, findings=(*self._steps.findings, *self._risk.findings))

    def _learn_reward_names(self) -> None:
        """Run the verifier in the lab that builds the snapshot. A `docker` task keeps no file of it."""
        with suppress(HostError):  # the trial itself reports it
            self.runtime.install_agent_tools(Account())
            self._prepare_for_agent()
            self._steps.begin()
            write_json(self.lab.folder / _REWARD_NAMES, list(self._steps.grade(REWARD).rewards))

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
        user = (package.user or self._containers.user_of(MAIN)).partition(":")[0]
        parallel_map(
            lambda shell: package_setup.for_agent(
                self.lab, shell, inventory, package, user, {**package.variables, **proxy}
            ),
            self.shells.values(),
        )
        if package.reads_ipmi_credentials:
            package_setup.write_ipmi_credentials(self._entry, self.cluster.bmc_password)

    def _set_up(self, shell: Shell, setup: PackageScript, variables: Mapping[str, str]) -> None:
        env = {"NODE_IP": shell.host.cluster_address, "DEBIAN_FRONTEND": "noninteractive", **variables}
        if self._egress:
            for name, text in settings.trust_files(_TRUST).items():
                shell.output(f"umask 022; mkdir -p {_TRUST}; cat >{_TRUST}/{name}", stdin=text.encode())
            env |= settings.trust_variables(_TRUST)
        scripts.require(shell, setup, self._package, env, self.lab.folder)
        shell.output(f"rm -rf {_TRUST}")

    def _rolling_reboot(self) -> None:
        for shell in self.runtime.running():
            self.runtime.reboot(shell)
        if self._package.bootstrap:
            hold(self._package.settle_s)
