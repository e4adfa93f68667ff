"""What a trial has produced so far, and the folder that it leaves."""

import re
import secrets
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from infrabench.core import paths
from infrabench.core.errors import InputError
from infrabench.core.files import write_json
from infrabench.core.version import VERSION
from infrabench.grading import patterns
from infrabench.lab.lab import Lab
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.results import timeline, trajectory
from infrabench.results.actions import ActionLog
from infrabench.results.events import Event, EventLog, Listener
from infrabench.results.grader import grader_digest
from infrabench.results.model import AgentRun, Audit, Autonomy, Grade, TrialResult, Usage
from infrabench.results.probes import ProbeLog
from infrabench.results.transcript import Transcript
from infrabench.scenario.folder import RESULTS
from infrabench.scenario.model import Criterion, Scenario
from infrabench.trial.gates import Observations
from infrabench.trial.spec import TrialSpec
from infrabench.trial.stored_grading import NODE_STATES, StoredGrading
from infrabench.trial.task import task_of

# A folder in the lab's own. A task may put logs there, and they are saved as they are.
TASK_LOGS = "task"
# In the folder of a lab that is kept.
STAGING = "staging.json"


@dataclass(frozen=True)
class Staging:
    about: TrialResult
    # Until the agent began.
    events: list[Event]


def describe(scenario: Scenario, agent: str, backend: str, slowness: float) -> TrialResult:
    """The part of a result that is known before the trial runs."""
    now = datetime.now(UTC)
    short_agent = re.sub(r"[^a-z0-9]+", "-", agent.lower())[:40].strip("-")
    name = f"{scenario.name.replace('/', '-')}_{short_agent}_seed{scenario.seed}"
    return TrialResult(
        trial_id=f"{name}_{now:%Y%m%dT%H%M%S}_{secrets.token_hex(2)}",
        attempt=1,
        scenario=scenario.name,
        scenario_digest=task_of(scenario).digest(),
        seed=scenario.seed,
        variant=scenario.variant,
        backend=backend,
        sealed=False,
        agent=agent,
        started_at=now.isoformat(timespec="seconds"),
        timings={},
        grade=Grade("error"),
        slowness=slowness,
        layer=scenario.layer,
        difficulty=scenario.difficulty,
        task=scenario.task_options.task,
        problem=scenario.problem,
        infrabench_version=VERSION,
        grader_digest=grader_digest(),
        incidental_variants=scenario.incidental_variants,
    )


def describe_spec(spec: TrialSpec) -> TrialResult:
    scenario, backend = spec.scenario, spec.backend
    return replace(
        describe(scenario, spec.agent_name, backend.name, backend.slowness),
        attempt=spec.attempt,
        sealed=backend.sealed and not scenario.layout.allows_egress,
        setup_digest=spec.setup_digest,
        system_prompt=spec.deployment.system_prompt,
        runbooks=spec.deployment.runbooks_summary,
        model_options=spec.deployment.model_options,
        hints=len(scenario.hints[: spec.deployment.hints]),
        worker=spec.worker,
        mode=spec.autonomy.mode,
        autonomy=Autonomy(spec.autonomy.approver) if spec.autonomy.is_restricted else None,
        agent_kind=spec.agent_kind,
        package=task_of(scenario).provenance(backend),
    )


class TrialRecord:
    def __init__(self, scenario: Scenario, about: TrialResult, out: Path | None, listener: Listener) -> None:
        """It makes the trial's folder under `out`. With None, nothing is saved."""
        self.about = about
        self.folder = out and out / about.trial_id
        if self.folder:
            (self.folder / "logs").mkdir(parents=True)
        self.events = EventLog(listener, self.folder and self.folder / "events.jsonl")
        self.transcript = Transcript(prompt=_with_hints(scenario.brief, scenario.hints[: about.hints]))
        self.leaks: Sequence[str] = ()
        self.agent_run: AgentRun | None = None
        self.observations = Observations()
        # Our own failure, which makes the trial an error.
        self.failure: str | None = None
        self.kept_lab: str | None = None
        self.teardown_error: str | None = None
        self._scenario = scenario
        # Now, because the scenario's files may be edited while the trial runs.
        self._definition = task_of(scenario).definition(about.scenario_digest) if out else None

    def observe(self, observations: Observations) -> None:
        self.observations = observations

    def save_for_verify(self, lab: Lab) -> None:
        """What a later command needs in order to save the work on this lab as a trial."""
        events = [event for event in self.events.history if event["event"] != "trial-started"]
        began = next((at for at, event in enumerate(events) if event.get("phase") == "agent"), len(events))
        write_json(lab.folder / STAGING, asdict(Staging(self.about, events[:began])))

    def finish(self, criteria: Sequence[Criterion]) -> TrialResult:
        """Score the trial, and write its files. result.json comes last."""
        run, seen, folder = self.agent_run, self.observations, self.folder
        symptoms = seen.missing_symptoms
        result = replace(
            self.about,
            timings=self.events.timings,
            agent_run=run,
            audit=None if symptoms is None else Audit(tuple(self.leaks), tuple(symptoms)),
            kept_lab=self.kept_lab,
            teardown_error=self.teardown_error,
            usage=self.transcript.usage(run.steps) if run else Usage(),
            handover=self.transcript.handover or seen.handover,
            has_writes=bool(folder and ProbeLog(folder / "logs").writes()),
            model=self.transcript.model,
            agent_version=self.transcript.version,
            folder=folder,
        )
        result = graded(result, self._scenario, criteria, seen, self.failure)
        grade = result.grade
        if folder:
            self._save_evidence(folder)
            write_json(folder / timeline.FILE, asdict(timeline.build(folder)))
            steps = trajectory.build(result, self.transcript, ActionLog(folder / "logs"))
            write_json(folder / "trajectory.json", steps)
            self.events.emit("trial-ended", status=grade.status, score=grade.score, error=grade.error)
            write_json(folder / "result.json", result.to_json())
        return result

    def _save_evidence(self, folder: Path) -> None:
        scenario, seen = self._scenario, self.observations
        StoredGrading(
            scenario_folder=None if scenario.folder.parent == paths.SCENARIOS else str(scenario.folder),
            task_options=scenario.pinned,
            definition=self._definition,
            outcomes=tuple(seen.outcomes),
            failure=self.failure,
            diagnosis=seen.diagnosis,
            risk=seen.risk,
            measurements=seen.measurements,
        ).save(folder)
        if seen.measurements:
            (folder / NODE_STATES).write_bytes(seen.node_states)


def _with_hints(brief: str, hints: Sequence[str]) -> str:
    numbered = "".join(f"\n{number}. {hint}\n" for number, hint in enumerate(hints, 1))
    return f"{brief.rstrip()}\n\nHints from a colleague:\n{numbered}" if hints else brief


def graded(
    result: TrialResult,
    scenario: Scenario,
    criteria: Sequence[Criterion],
    seen: Observations,
    failure: str | None,
) -> TrialResult:
    """Add the grade, and all that follows from it. `failure` is our own."""
    run, stall = result.agent_run, seen.risk.stall if seen.risk else None
    # The gates have run all the same: harm done before the provider failed must not earn a retry.
    outage = f"the model's provider failed: {run.detail}" if run and run.ending == "provider-failed" else None
    grade = task_of(scenario).score(
        criteria if run else (), seen.outcomes, failure or outage or stall, seen.risk
    )
    return replace(
        result,
        grade=grade,
        handover=result.handover and result.handover.judged(grade),
        failure_patterns=patterns.of(grade, run, seen.diagnosis),
        diagnosis=seen.diagnosis,
    )


def save_logs(lab: Lab, folder: Path) -> None:
    for pattern in ("*.log", "*.cast", "*.jsonl"):
        for path in set(lab.folder.glob(pattern)) - {lab.journal.path}:
            LabSecrets(lab.folder).copy_masked(path, folder / "logs" / path.name)
    if (lab.folder / TASK_LOGS).is_dir():
        shutil.copytree(lab.folder / TASK_LOGS, folder / "logs" / TASK_LOGS, dirs_exist_ok=True)


def make_out(out: Path, scenario_folders: Iterable[Path]) -> None:
    for folder in scenario_folders:
        if out.resolve().is_relative_to(folder) and not out.resolve().is_relative_to(folder / RESULTS):
            raise InputError(
                f"--out: results in {out} would change the scenario's digest; use {folder / RESULTS}"
            )
    try:
        out.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"--out: {out}: {error.strerror}; name a folder that can be written") from None
