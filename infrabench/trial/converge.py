"""Runs a scenario's roles again on a lab that is up, for the scenario's author."""

from dataclasses import dataclass
from typing import Any

from infrabench.core.errors import HostError, InputError
from infrabench.lab import galaxy
from infrabench.lab.lab import Lab
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.results.events import EventLog
from infrabench.scenario.model import Scenario
from infrabench.scenario.role_files import install_steps
from infrabench.trial import first_release, loader
from infrabench.trial.client import SupervisorClient
from infrabench.trial.requests import CloseWindow
from infrabench.trial.runner import Convergence, TaskRunner
from infrabench.trial.supervisor import Caller, Request


def run(lab: Lab, events: EventLog) -> Convergence:
    """The lab cannot be graded afterwards: its baseline is that of the earlier roles."""
    scenario = loader.of_lab(lab)
    if scenario.layout.foreign_scripts:
        raise InputError(f"{scenario.name} is a task package, and has no roles; use `infrabench scenario up`")
    if first_release.serves(lab):
        raise InputError(f"release 0.1.0 brought lab {lab.id} up; make a new one with `scenario up`")
    if not lab.claim("up"):
        raise HostError(f"lab {lab.id} is in use by another command; wait for it to end")
    try:
        supervisor = SupervisorClient(lab, events)
        if obstacle := supervisor.ask(FindObstacle(scenario)):
            raise InputError(
                f"{obstacle} since lab {lab.id} came up, and converge cannot apply that; "
                "make a new lab with `infrabench scenario up`"
            )
        galaxy.install(scenario.stack.project, events.note)
        lab.update(converged=True)
        with events.phase("provision"):
            return supervisor.ask(Converge(scenario))
    finally:
        lab.keep()


@dataclass(frozen=True)
class FindObstacle(Request[TaskRunner, str]):
    """Answers with the edit that needs new nodes or a new image, or with ""."""

    scenario: Scenario

    def run(self, subject: TaskRunner, caller: Caller[str]) -> str:
        if self.scenario.nodes != subject.scenario.nodes:
            return "`nodes` has changed"
        edited = sorted(install_steps(self.scenario.stack).items() - subject.runtime.install_steps.items())
        return f"the install step of {edited[0][0]} has changed" if edited else ""


@dataclass(frozen=True)
class Converge(Request[TaskRunner, Convergence]):
    scenario: Scenario

    def run(self, subject: TaskRunner, caller: Caller[Any]) -> Convergence:
        CloseWindow(end_logins=False).run(subject, caller)
        subject.runtime.use(LabSecrets(subject.lab.folder).fill(self.scenario))
        try:
            return subject.converge()
        finally:
            if subject.lab.record.failed:  # the disks of a snapshot's build have no limit
                subject.stop_workload()
