"""Collects the trials for a report, and warns if their figures may not be comparable."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from infrabench.core.errors import InputError
from infrabench.core.text import suggest, summarize
from infrabench.report import recovery
from infrabench.results import store
from infrabench.results.model import SCORING_VERSION, TrialResult, with_mode
from infrabench.scenario import catalog
from infrabench.scenario.model import Scenario
from infrabench.trial.loader import load

# Who answered an agent's requests. A reviewer is a person or a program.
Review = Literal["reviewer", "allow", "deny"]


@dataclass(frozen=True)
class StoredTrial:
    folder: Path
    result: TrialResult
    # The trial ended as an error, and another try replaced it.
    retried: bool = False
    # The folders that hold an earlier grading of the same trial. They are not counted.
    supersedes: tuple[Path, ...] = ()

    @property
    def review(self) -> Review | None:
        if self.result.mode != "approval":
            return None
        approver = self.result.autonomy.approver if self.result.autonomy else None
        return "allow" if approver == "allow" else "deny" if approver == "deny" else "reviewer"

    @property
    def label(self) -> str:
        """Only trials with the same label are averaged. It names the agent, its mode, and a fixed answer."""
        if self.review in ("allow", "deny"):
            return f"{self.result.agent} (approval, {self.review})"
        return with_mode(self.result.agent, self.result.mode)

    @cached_property
    def recovery_s(self) -> float | None:
        return recovery.seconds(self.result.grade, self.folder)

    @property
    def is_graded(self) -> bool:
        return self.result.grade.status == "graded"

    @property
    def affects_verdict(self) -> bool:
        """Whether the trial affects a verdict. An error has no score, but its findings still count."""
        return self.is_graded or bool(self.result.grade.findings)


@dataclass(frozen=True)
class Collection:
    trials: Sequence[StoredTrial]
    # One message for each damaged result, which names the file and the problem.
    damaged: Sequence[str]
    unfinished: int

    @property
    def warnings(self) -> list[str]:
        skipped = [f"skipped {problem}" for problem in self.damaged]
        graded = [trial for trial in self.trials if trial.is_graded]
        return [
            *_regrading_warnings(self.trials),
            *_rules_warnings([trial.result for trial in self.trials if trial.affects_verdict]),
            *skipped,
            *_regrade_warnings([trial.result for trial in self.trials]),
            *_comparability_warnings(graded),
        ]


def collect(places: Sequence[Path], agents: Sequence[str] = (), modes: Sequence[str] = ()) -> Collection:
    """Read every trial at or below these folders. Copies of a trial count as one trial."""
    found: dict[object, list[StoredTrial]] = defaultdict(list)
    damaged, unfinished = [], 0
    for folder, finished in dict(entry for place in places for entry in _folders(place)).items():
        unfinished += not finished
        try:
            if finished:
                trial = StoredTrial(
                    folder, _named_apart(_with_incidental_variants(store.read_result(folder)))
                )
                found[_identity(trial)].append(trial)
        except InputError as error:
            damaged.append(str(error))
    if not found:
        why = f" except damaged ones: {summarize(damaged, 3)}" if damaged else ""
        raise InputError(f"{places[0]}: no results here{why}; name the folder that `run --out` wrote")
    chosen = _selected([_latest_grading(copies) for copies in found.values()], agents, modes)
    _check_labels(chosen)
    chosen.sort(key=lambda t: (t.result.scenario, t.label, t.result.seed, t.result.started_at))
    return Collection(_with_retries(chosen), damaged, unfinished)


def _identity(trial: StoredTrial) -> tuple[object, ...]:
    """It is the same for all copies of a trial, whatever graded them."""
    result = trial.result
    return result.trial_id, result.started_at, result.scenario, result.question, result.seed, trial.label


def _latest_grading(copies: Sequence[StoredTrial]) -> StoredTrial:
    def when(trial: StoredTrial) -> str:
        return trial.result.regraded.at if trial.result.regraded else ""

    latest = max(copies, key=when)
    rivals = [other for other in copies if _grading(other) != _grading(latest)]
    if tied := next((other for other in rivals if when(other) == when(latest)), None):
        raise InputError(
            f"{latest.folder} and {tied.folder} are one trial with two grades, and neither is a later "
            "regrading; name only the folder that you trust"
        )
    return replace(latest, supersedes=tuple(other.folder for other in rivals))


def _grading(trial: StoredTrial) -> tuple[object, ...]:
    return trial.result.rules, trial.result.scenario_digest, trial.result.grade


def _selected(
    trials: Sequence[StoredTrial], agents: Sequence[str], modes: Sequence[str]
) -> list[StoredTrial]:
    modes = [mode.strip().lower() for mode in modes]
    known_modes = {trial.result.mode for trial in trials if not agents or trial.result.agent in agents}
    if unknown := [mode for mode in modes if known_modes and mode not in known_modes]:
        raise InputError(f"--mode: no results in {unknown[0][:80]!r}; {suggest(unknown[0], known_modes)}")
    in_modes = [trial for trial in trials if not modes or trial.result.mode in modes]
    known = {trial.result.agent for trial in in_modes}
    if unknown := [agent for agent in agents if agent not in known]:
        where = f" in the mode {' or '.join(modes)}" * bool(modes)
        raise InputError(f"--agent: no results of {unknown[0][:80]!r}{where}; {suggest(unknown[0], known)}")
    return [trial for trial in in_modes if not agents or trial.result.agent in agents]


def _check_labels(trials: Sequence[StoredTrial]) -> None:
    names: dict[str, str] = {}
    for trial in trials:
        if names.setdefault(trial.label, trial.result.agent) != trial.result.agent:
            raise InputError(
                f"{trial.folder}: {trial.label[:80]!r} is one agent's name, and another agent's name with "
                "its mode; choose one of them with --agent"
            )


def _folders(place: Path) -> Iterator[tuple[Path, bool]]:
    top = place.parent if place.name == store.RESULT and place.is_file() else place
    if not top.is_dir():
        raise InputError(f"{place}: no such folder; name the one that `run --out` wrote")
    seen = top.resolve()
    return store.trial_folders(seen.relative_to(Path.cwd()) if seen.is_relative_to(Path.cwd()) else seen)


def _trial_key(trial: StoredTrial) -> tuple[object, ...]:
    result = trial.result
    return (
        result.scenario,
        result.scenario_digest,
        result.question,
        result.seed,
        result.agent,
        result.mode,
        result.setup_digest,
        result.rules,
    )


def _with_retries(trials: Sequence[StoredTrial]) -> list[StoredTrial]:
    """Mark an error as retried if the same trial has a grade, or has a later error."""
    graded = {_trial_key(trial) for trial in trials if trial.is_graded}
    last = {_trial_key(trial): trial for trial in trials}
    return [
        t if t.is_graded else replace(t, retried=(q := _trial_key(t)) in graded or last[q] is not t)
        for t in trials
    ]


def _named_apart(result: TrialResult) -> TrialResult:
    """What an agent did with hints must not count towards what it may do alone."""
    return replace(result, agent=f"{result.agent} with hints") if result.hints else result


def _with_incidental_variants(result: TrialResult) -> TrialResult:
    """Release 0.1.0 did not store them, so they are taken from the bundled scenario with the same name."""
    if result.incidental_variants is None and (scenario := _bundled(result.scenario)):
        return replace(result, incidental_variants=scenario.incidental_variants)
    return result


@cache
def _bundled(name: str) -> Scenario | None:
    folder = catalog.bundled().get(name)
    return load(folder) if folder else None


def name_rules(result: TrialResult) -> str:
    grader = f", grader {result.grader_digest[:12]}" if result.grader_digest else ""
    return f"scoring version {result.scoring_version}{grader}"


def _regrading_warnings(trials: Sequence[StoredTrial]) -> Iterator[str]:
    if regraded := [trial for trial in trials if trial.supersedes]:
        yield (
            f"more than one grading was found for {len(regraded)} of the trials, and only the latest counts; "
            f"for example, {regraded[0].folder} takes the place of {regraded[0].supersedes[0]}"
        )


def _rules_warnings(results: Sequence[TrialResult]) -> Iterator[str]:
    counts = Counter(map(name_rules, results))
    if len({result.rules for result in results}) > 1:
        each = "; ".join(f"{count} under {name}" for name, count in counts.most_common(5))
        yield (
            f"the results were scored under different rules ({each}); "
            "the means include all of them, but comparisons and verdicts never mix different rules"
        )
    elif results and results[0].scoring_version != SCORING_VERSION:
        yield (
            f"the results were scored under {name_rules(results[0])}, "
            f"but this release uses scoring version {SCORING_VERSION}"
        )


def _regrade_warnings(results: Sequence[TrialResult]) -> Iterator[str]:
    counts = Counter(
        text
        for result in results
        if result.regraded
        for text in (
            *result.regraded.notes,
            *(f"{name} was not judged" for name in result.regraded.not_judged),
        )
    )
    for text, count in counts.most_common(10):
        yield f"in {count} of the regraded trials: {text}"


def _comparability_warnings(trials: Sequence[StoredTrial]) -> Iterator[str]:
    """Warn about differences between the trials that make their figures less comparable."""
    results = [trial.result for trial in trials]

    def several(subject: str, varying: str) -> Iterator[tuple[str, list[str]]]:
        groups: dict[str, set[str]] = defaultdict(set)
        for trial in trials:
            name = trial.label if subject == "agent" else trial.result.scenario
            groups[name].add(getattr(trial.result, varying) or "")
        return ((name, sorted(values - {""})) for name, values in groups.items() if len(values - {""}) > 1)

    if packages := sorted({result.scenario for result in results if result.package}):
        yield f"uncertified: the scores of {summarize(packages, 3)} come from the verifiers of task packages"
    for name, digests in several("scenario", "scenario_digest"):
        versions = ", ".join(digest[:12] for digest in digests[:5])
        yield f"the results of {name} come from {len(digests)} different versions of it ({versions})"
    for name, backends in several("scenario", "backend"):
        yield f"{name} ran on different backends: {', '.join(backends)}"
    for name, setups in several("agent", "setup_digest"):
        yield f"the agent {name} ran in {len(setups)} setups, with different files or options"
    for name, models in several("agent", "model"):
        yield f"the agent {name} ran with different models: {summarize(models, 3)}"
    by_agent: dict[str, set[str]] = defaultdict(set)
    for trial in trials:
        by_agent[trial.label].add(trial.result.scenario)
    everything = set().union(*by_agent.values())
    for agent, scenarios in by_agent.items():
        if missing := sorted(everything - scenarios):
            names = summarize(missing, 3)
            yield f"{agent} has no graded trial of {names}, so its means cover fewer scenarios"
