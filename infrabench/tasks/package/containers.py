"""Starts a `docker` task's Compose services and its verifier's container. The agent can log in to neither."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from infrabench.backends.container import bare
from infrabench.backends.container.bare import Configuration
from infrabench.backends.container.bare_machine import create
from infrabench.backends.container.machine import ContainerMachine
from infrabench.backends.container.overlay import Overlay
from infrabench.core import pace
from infrabench.core.errors import DeadlineError, HostError, NodeError
from infrabench.core.text import last_lines
from infrabench.core.wait import parallel_map, wait_until
from infrabench.lab import boot, identity, network
from infrabench.lab.inventory import Inventory
from infrabench.lab.node_script import NodeScript
from infrabench.lab.runner import Completed
from infrabench.lab.ssh import Shell
from infrabench.tasks.package import compose
from infrabench.tasks.package.model import MAIN, Container, Package, Step
from infrabench.trial.runtime import LabRuntime

_ON_NODE = Path(__file__).with_name("on_node")


def ask(shell: Shell, action: str, seconds: float = 60, stdin: bytes = b"", **options: object) -> Completed:
    """Call a function of on_node/container.py. It may fail."""
    request = (
        json.dumps({"action": action, "seconds": seconds * pace.slowness(), **options}).encode()
        + b"\n"
        + stdin
    )
    script = NodeScript.python(_ON_NODE / "container.py", request, include=[_ON_NODE / "accounts.py"])
    return script.run(shell, seconds=seconds + 10, check=False)


class Containers:
    def __init__(self, runtime: LabRuntime, package: Package) -> None:
        self.shells = {MAIN: runtime.shells[runtime.scenario.entry]}
        self._runtime = runtime
        self._services = package.services
        self._machines: dict[str, ContainerMachine] = {}
        self._verifiers = 0

    @property
    def workdir(self) -> str:
        """The working directory in the agent's container."""
        return self._services[MAIN].settings.workdir or self._configuration(MAIN).workdir

    def user_of(self, service: str) -> str:
        """The user of a service's own process."""
        own = self._services.get(service)
        return (own.settings.process_user or self._configuration(service).user) if own else "root"

    def start_services(self) -> None:
        """Start each service once those that it depends on are ready, and wait until all are healthy."""
        if not any(service.settings.waits for service in self._services.values()):
            return
        sidecars = {name: own for name, own in self._services.items() if name != MAIN}
        if sidecars:
            self._runtime.note(f"starting the services {', '.join(sidecars)}")
        # All are created before any runs, so no service can change what another one mounts.
        made = {name: self._create(own, name) for name, own in sidecars.items()}
        parallel_map(lambda pair: self._boot(*pair), made.values())
        for name, (machine, shell) in made.items():
            self._machines[name], self.shells[name] = machine, shell
        for name, service in self._services.items():
            for other, condition in service.depends_on.items():
                if condition == compose.HEALTHY:
                    self._await_health(other)
                elif condition == compose.COMPLETED:
                    self._await_exit(other)
            self.shells[name].require(ask(self.shells[name], "start"), f"starting {name}")
        for name in self._services:
            self._await_health(name)
        self.save_logs()

    def run(self, service: str, argv: Sequence[str], seconds: float, user: str = "") -> Completed:
        return ask(self.shells[service], "run", seconds, argv=argv, user=user or self.user_of(service))

    def main_paused(self) -> AbstractContextManager[None]:
        machine = self._runtime.cluster.machines[self._runtime.scenario.entry]
        assert isinstance(machine, ContainerMachine)
        return machine.paused()

    @contextmanager
    def for_verifier(self, step: Step) -> Iterator[tuple[Shell, Configuration]]:
        """A new container, which only the controller can reach."""
        assert step.verifier_container
        self._verifiers += 1
        node = replace(step.verifier_container.node, name=f"verifier{self._verifiers}")
        name = step.verifier_image
        machine, shell = self._create(replace(step.verifier_container, node=node), name)
        try:
            machine.on()
            network.connect_to_controller_only(self._runtime.lab, shell.host)
            boot.await_boot(machine, shell, self._runtime.scenario.limits.boot_s)
            yield shell, self._configuration(name)
        finally:
            shell.close()
            machine.off()

    def save_logs(self) -> None:
        for name, machine in self._machines.items():
            (self._runtime.lab.folder / f"service-{name}.log").write_text(machine.console(lines=5000))

    def _configuration(self, name: str) -> Configuration:
        return Configuration.read(self._runtime.boot_source.task_images[name])

    def _create(self, container: Container, name: str) -> tuple[ContainerMachine, Shell]:
        lab, source, node = self._runtime.lab, self._runtime.boot_source, container.node
        host = network.beside(self.shells[MAIN].host, node.name, container.settings.number)
        keys = lab.private / f"keys-{node.name}"
        identity.make_keys(lab, keys, {node.name: host})
        overlay = Overlay(lab, node.name, node.storage_mb)
        machine = create(lab, node, host, keys, source, name, container.settings, overlay)
        shell = Shell(
            Inventory({node.name: host}, str(keys / "controller"), str(keys / "known_hosts")), node.name
        )
        if container.settings.is_sidecar:
            shell.name, shell.interpreter = name, bare.SIDECAR_PYTHON
        return machine, shell

    def _boot(self, machine: ContainerMachine, shell: Shell) -> None:
        machine.on()
        boot.await_boot(machine, shell, self._runtime.scenario.limits.boot_s)

    def _await_health(self, name: str) -> None:
        check = self._services[name].healthcheck
        if not check and name != MAIN:
            check = replace(
                compose.IMAGE_HEALTHCHECK, argv=compose.argv_of(self._configuration(name).healthcheck)
            )

        def healthy() -> bool:
            done = self.run(name, check.argv, check.timeout_s) if check and check.argv else None
            status = self._exit_status(name) if name != MAIN and (not done or done.status) else ""
            if status and (done or status != "0"):
                raise HostError(f"the service {name} exited with {status}{self._log_end(name)}")
            if done:
                self.shells[name].require(done, "the healthcheck")
            return True

        seconds = (check.deadline_s if check else 0) * self._runtime.lab.record.slowness
        try:
            wait_until(healthy, seconds, f"the service {name} is not healthy", every=1)
        except DeadlineError as error:
            raise HostError(f"{error}{self._log_end(name)}") from None

    def _await_exit(self, name: str) -> None:
        seconds = self._runtime.scenario.limits.step_s
        wait_until(lambda: self._exit_status(name), seconds, f"the service {name} has not ended", every=0.3)
        if (status := self._exit_status(name)) != "0":
            raise HostError(f"the service {name} exited with {status}{self._log_end(name)}")

    def _exit_status(self, name: str) -> str:
        """It is "" while the service's process runs."""
        try:
            return ask(self.shells[name], "exit_status").text[:10]
        except NodeError:
            return ""

    def _log_end(self, name: str) -> str:
        log = last_lines(self._machines[name].console(), 12) if name in self._machines else ""
        return f"; its output ends:\n{log}" if log else ""
