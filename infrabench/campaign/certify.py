"""Certification: testing a scenario's grader with real trials."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from infrabench.agents.registry import choose
from infrabench.campaign import certificates, proofs
from infrabench.campaign.criteria import Judgement, incident_of, judge, leak_problem
from infrabench.campaign.listener import ProgressListener
from infrabench.campaign.plan import Plan, PlannedTrial
from infrabench.campaign.schedule import ScheduleOptions, run_all
from infrabench.core import interrupt, paths
from infrabench.core.errors import Interrupted
from infrabench.core.files import write_json
from infrabench.core.version import VERSION
from infrabench.lab.backend import Backend
from infrabench.results.events import Event, Listener
from infrabench.results.grader import grader_digest
from infrabench.results.model import TrialResult
from infrabench.scenario.diagnosis.problems import Problems
from infrabench.scenario.model import Scenario
from infrabench.trial.loader import load, scenario_digest
from infrabench.trial.spec import TrialSpec
from infrabench.trial.task import task_of
from infrabench.trial.window import ABORTED


@dataclass(frozen=True)
class CertifyOptions:
    schedule: ScheduleOptions
    out: Path | None = None
    resume: bool = False
    keep_going: bool = False
    writes_certificate: bool = True


class CertificationListener(ProgressListener, Protocol):
    def judged(self, label: str, judgement: Judgement) -> None: ...


@dataclass(frozen=True)
class Certification:
    """The outcome of one run."""

    scenario: str
    scenario_digest: str
    backend: str
    folder: str
    trials: tuple[Judgement, ...]
    resumed: int
    errors: int
    # What was found without a lab.
    problems: tuple[str, ...]
    not_run: int
    # Whether only some of the scenario's problems were asked for.
    partial: bool
    # The file in which the outcome was recorded.
    certificate: str | None = None
    # The seeds on which the same scenario and grader have failed, and which this run has left out.
    failed_earlier: tuple[int, ...] = ()
    # After a partial run that passed and was recorded: the problems that the certificate still needs.
    problems_left: tuple[str, ...] | None = None

    @property
    def certified(self) -> bool:
        is_wrong = self.problems or self.failed_earlier or any(trial.problems for trial in self.trials)
        return not (is_wrong or self.not_run)

    def to_json(self) -> dict[str, Any]:
        grader = {"infrabench_version": VERSION, "grader_digest": grader_digest()}
        return {"certified": self.certified, **grader, **asdict(self)}


def run_certification(
    scenario: Scenario,
    planned: Sequence[PlannedTrial],
    backend: Backend,
    options: CertifyOptions,
    progress: CertificationListener,
) -> Certification:
    # A trial's digest depends on its problem. This one is what `scenario list` computes.
    whole_digest, digest = scenario_digest(load(scenario.folder)), planned[0].key.scenario_digest
    name = f"{scenario.name}_{backend.name}_{VERSION}_{digest[:12]}_{grader_digest()[:12]}"
    folder = _unfinished(options.out or paths.home() / "certifications", name, options.resume)
    problems = tuple(proofs.static_problems([trial.scenario for trial in planned]))
    plan = Plan(proofs.cheapest_first(planned), folder, progress.note)
    if plan.earlier:
        progress.note(f"resuming after {len(plan.earlier)} finished trials")
    run = _Run(planned, plan, options, progress)
    if options.keep_going or not (problems or any(trial.problems for trial in run.judgements())):
        run.run_missing(backend)
    trials = tuple(run.judgements())
    done = Certification(
        scenario=scenario.name,
        scenario_digest=digest,
        backend=backend.name,
        folder=str(folder),
        trials=trials,
        resumed=len(plan.earlier),
        errors=len(run.errors),
        problems=problems,
        not_run=len(planned) - len(trials),
        partial=bool(scenario.task_options.problems),
    )
    if folder.is_dir() and not done.errors:  # otherwise the same command runs just the missing trials
        write_json(folder / "certificate.json", done.to_json())
    if not options.writes_certificate:
        return done
    seeds = list(dict.fromkeys(trial.scenario.seed for trial in planned if trial.agent_spec.name == "noop"))
    # An error proves nothing either way. A healthy twin has a seed of its own, and runs with any.
    wrong = [trial for trial in trials if trial.problems and trial.trial_id not in run.errors]
    failed = {trial.seed if trial.seed in seeds else seeds[0] for trial in wrong}
    return _recorded(done, scenario, whole_digest, seeds, sorted(failed or seeds[: bool(problems)]))


def _recorded(
    done: Certification, scenario: Scenario, digest: str, seeds: Sequence[int], failed: Sequence[int]
) -> Certification:
    if not failed and not done.certified:
        return done
    new = certificates.Certificate(
        backend=done.backend,
        outcome="failed" if failed else "partial" if done.partial else "certified",
        seeds=tuple(sorted(failed or seeds)),
        scenario_digest=digest,
        grader_digest=grader_digest(),
        criteria_digest=certificates.criteria_digest(),
        infrabench_version=VERSION,
    )
    problems = Problems.of(scenario)
    tried = {drawn.name for drawn in problems.each(scenario.task_options)} if problems.files else set()
    stored, path = certificates.record(scenario.folder, new, tried, problems.files)
    if new.outcome == "partial":
        return replace(done, certificate=str(path), problems_left=stored.left(seeds, problems.files))
    earlier = stored.seeds if stored.outcome != new.outcome else ()
    return replace(done, certificate=str(path), failed_earlier=earlier)


class _Run(ProgressListener):
    """Judges each trial as it ends, and cancels the others at the first failure."""

    def __init__(
        self,
        planned: Sequence[PlannedTrial],
        plan: Plan,
        options: CertifyOptions,
        progress: CertificationListener,
    ) -> None:
        self._planned = planned
        self._plan = plan
        self._options = options
        self._progress = progress
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._results = list(plan.earlier)
        # The trials whose search has found leaks, by their ids. They may be cancelled before their gates.
        self._leaky: dict[str, Judgement] = {}
        self._twins: dict[str, list[str]] = {}
        self._order = {
            (trial.agent_spec.name, trial.scenario.seed, incident_of(trial.scenario)): at
            for at, trial in enumerate(planned)
        }

    @property
    def errors(self) -> set[str]:
        return {result.trial_id for result in self._results if result.grade.status == "error"}

    def run_missing(self, backend: Backend) -> None:
        self._progress.expect(self._plan)
        specs = [
            TrialSpec(incident, backend, agent, choose(agent, incident), audit=agent == "noop")
            for incident, agent in ((trial.scenario, trial.agent_spec.name) for trial in self._plan.missing)
        ]
        try:
            with interrupt.cancelled_by(self._stopped):
                run_all(self._plan, specs, self._options.schedule, self)
        except Interrupted as error:
            interrupt.check()
            if not self._stopped.is_set() or any(result.grade.error == ABORTED for result in self._results):
                raise
            for note in getattr(error, "__notes__", ()):  # a teardown has failed
                self.warn(note)

    def judgements(self) -> list[Judgement]:
        """In the planned order."""
        judged = judge(self._planned[0].scenario, self._results, self._false_evidence)
        found = self._leaky | {judgement.trial_id: judgement for judgement in judged}
        return sorted(found.values(), key=lambda j: self._order[j.agent, j.seed, j.incident])

    def expect(self, plan: Plan) -> None:
        self._progress.expect(plan)

    def note(self, text: str) -> None:
        self._progress.note(text)

    def warn(self, text: str) -> None:
        self._progress.warn(text)

    def listener(self, label: str) -> Listener:
        show, trial_id = self._progress.listener(label), ""

        def listen(event: Event) -> None:
            nonlocal trial_id
            show(event)
            if event["event"] == "trial-started":
                trial_id = event["trial_id"]
            elif event["event"] == "leaks-found" and not self._options.keep_going:
                self._stop_at_leaks(label, trial_id, event["leaks"])

        return listen

    def finished(self, label: str, result: TrialResult) -> None:
        with self._lock:
            self._results.append(result)
            judgements = self.judgements()
        if not self._options.keep_going and any(judgement.problems for judgement in judgements):
            self._stopped.set()
        self._progress.judged(label, next(j for j in judgements if j.trial_id == result.trial_id))
        self._progress.finished(label, result)

    def _stop_at_leaks(self, label: str, trial_id: str, leaks: Sequence[str]) -> None:
        incident = next(trial.scenario for trial in self._planned if trial.label == label)
        judgement = Judgement(
            "noop", incident.seed, trial_id, None, (leak_problem(leaks),), incident_of(incident)
        )
        with self._lock:
            self._leaky[trial_id] = judgement
        self._stopped.set()
        self._progress.judged(label, judgement)

    def _false_evidence(self, twin: TrialResult) -> list[str]:
        if twin.trial_id not in self._twins:
            incidents, logs = (
                [trial.scenario for trial in self._planned],
                self._plan.out / twin.trial_id / "logs",
            )
            self._twins[twin.trial_id] = task_of(incidents[0]).false_evidence(incidents, logs)
        return self._twins[twin.trial_id]


def _unfinished(parent: Path, name: str, resume: bool) -> Path:
    """Return an interrupted certification's folder, or a new one. `resume` also reuses one that passed."""
    number = 1
    while (parent / f"{name}_{number}" / "certificate.json").exists():
        number += 1
    last, new = parent / f"{name}_{number - 1}", parent / f"{name}_{number}"
    with suppress(OSError, ValueError, KeyError, TypeError):
        if resume and not new.exists() and json.loads((last / "certificate.json").read_bytes())["certified"]:
            return last
    return new
