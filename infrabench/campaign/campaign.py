"""Scenarios, agents and attempts, and the trials that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from infrabench.agents.access import AccessFolder
from infrabench.campaign import resume
from infrabench.campaign.agent_spec import AgentSpec
from infrabench.campaign.listener import ProgressListener
from infrabench.campaign.schedule import ScheduleOptions
from infrabench.campaign.selection import Selection
from infrabench.core.errors import InputError
from infrabench.lab.backend_kind import BackendOptions
from infrabench.recording.gateway.handle import LOOPBACK
from infrabench.results.model import TrialResult
from infrabench.scenario.model import Scenario
from infrabench.trial.loader import load, scenario_digest
from infrabench.trial.spec import label_of

MOST_TRIALS = 100_000


@dataclass(frozen=True)
class Campaign:
    selection: Selection
    agent_specs: Sequence[AgentSpec]
    attempts: int = 1
    seed: int = 1
    out: Path = Path("results")
    request: BackendOptions = field(default_factory=BackendOptions)
    schedule_options: ScheduleOptions = field(default_factory=ScheduleOptions)
    keep: bool = False
    # Also run the trials that are finished.
    again: bool = False
    gateway: str = LOOPBACK
    scheduler: str | None = None
    tls: Path | None = None
    access: AccessFolder | None = None

    @property
    def is_interactive(self) -> bool:
        return any(agent_spec.kind.is_interactive for agent_spec in self.agent_specs)


@dataclass(frozen=True)
class PlannedTrial:
    """One planned trial."""

    scenario: Scenario
    agent_spec: AgentSpec
    attempt: int
    key: resume.Key
    # A person, or a lab to keep, is never what an earlier trial had.
    always_runs: bool

    @property
    def label(self) -> str:
        return label_of(self.scenario, self.agent_spec.name)


def plan_trials(
    campaign: Campaign, backends: Mapping[Path, str], firsts: Sequence[Scenario]
) -> list[PlannedTrial]:
    """By scenario, then attempt, then agent. `backends` has each scenario's, by its folder."""
    if (count := len(firsts) * len(campaign.agent_specs) * campaign.attempts) > MOST_TRIALS:
        raise InputError(f"{count} trials; run at most {MOST_TRIALS} with one command")
    site = [str(path.resolve()) for path in (campaign.request.inventory, campaign.request.image) if path]
    setups = [agent_spec.digest(campaign.out, *site) for agent_spec in campaign.agent_specs]
    planned, selection = [], campaign.selection
    for first in firsts:
        version = scenario_digest(first)
        for attempt in range(campaign.attempts):
            scenario = first
            if attempt:
                scenario = load(
                    first.folder, campaign.seed + attempt, selection.package_options, selection.task_options
                )
            for agent_spec, setup in zip(campaign.agent_specs, setups, strict=True):
                key = resume.Key(
                    version, scenario.seed, agent_spec.name, setup, backends[first.folder], scenario.question
                )
                always = campaign.again or campaign.keep or agent_spec.kind.is_interactive
                planned.append(PlannedTrial(scenario, agent_spec, attempt + 1, key, always))
    return planned


class CampaignResults:
    """A campaign's results: those that its folder has already, and those still to come."""

    def __init__(self, planned: Sequence[PlannedTrial], out: Path, progress: ProgressListener) -> None:
        self.finished = resume.Finished(out, progress.note)
        self._found = [None if entry.always_runs else self.finished.get(entry.key) for entry in planned]
        self.missing = [entry for entry, found in zip(planned, self._found, strict=True) if not found]
        self.earlier = [result for result in self._found if result]
        if self.earlier:
            progress.note(
                f"{len(self.earlier)} of {len(planned)} trials are finished in {out} already; "
                "--again would run them once more"
            )
        if others := self.finished.under_other_rules:
            progress.note(
                f"{others} trials in {out} were graded under other rules, and do not count as finished"
            )
        progress.expect([(e.label, e.scenario.name, e.agent_spec.name) for e in self.missing], self.earlier)

    def with_new(self, results: Sequence[TrialResult]) -> list[TrialResult]:
        """All of them, in the planned order, given those of the missing trials."""
        new = iter(results)
        return [found or next(new) for found in self._found]
