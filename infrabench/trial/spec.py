"""All that defines one trial."""

from dataclasses import dataclass

from infrabench.agents.agent import Agent
from infrabench.agents.deployment import NO_DEPLOYMENT, Deployment
from infrabench.autonomy.options import FULL, AutonomyOptions
from infrabench.lab.backend import Backend
from infrabench.recording.gateway.handle import LOOPBACK
from infrabench.results.model import with_mode
from infrabench.results.transcript import Price
from infrabench.scenario.model import Scenario


@dataclass(frozen=True)
class TrialSpec:
    scenario: Scenario
    backend: Backend
    agent_name: str
    # None where the caller, or a person, acts as the agent.
    agent: Agent | None = None
    attempt: int = 1
    keep: bool = False
    # For certification: also search for leaks, and see whether the symptoms last.
    audit: bool = False
    price: Price | None = None
    deployment: Deployment = NO_DEPLOYMENT
    gateway_address: str = LOOPBACK
    setup_digest: str = ""
    worker: str | None = None
    autonomy: AutonomyOptions = FULL
    agent_kind: str | None = None
    # For a scenario's author: leave the lab up if it does not become healthy.
    keep_failed: bool = False
    # False if a campaign retries the trial after an error.
    is_last_try: bool = True

    @property
    def label(self) -> str:
        return label_of(self.scenario, with_mode(self.agent_name, self.autonomy.mode))


def label_of(scenario: Scenario, agent: str) -> str:
    """It names a problem only if the user has. Otherwise that would spoil the incident."""
    problem = f" {scenario.problem.label}" if scenario.problem and scenario.task_options.problems else ""
    return f"{scenario.name}{problem} {agent} seed {scenario.seed}"
