"""Collects the trials for a report, and warns if their figures may not be comparable."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.core.text import suggest, summarize
from infrabench.results import store
from infrabench.results.model import SCORING_VERSION, TrialResult
from infrabench.scenario import catalog
from infrabench.scenario.model import Scenario
from infrabench.trial.loader import load


@dataclass(frozen=True)
class StoredTrial:
    folder: Path
    result: TrialResult
    # The trial ended as an error, and another try replaced it.
    retried: bool = False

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
        graded = [trial.result for trial in self.trials if trial.is_graded]
        return [
            *_rules_warnings([trial.result for trial in self.trials if trial.affects_verdict]),
            *skipped,
            *_comparability_warnings(graded),
        ]


def collect(places: Sequence[Path], agents: Sequence[str] = ()) -> Collection:
    """Read every trial at or below these folders. Copies of a trial count as one trial."""
    found: dict[object, StoredTrial] = {}
    damaged, unfinished = [], 0
    for folder, finished in dict(entry for place in places for entry in _folders(place)).items():
        unfinished += not finished
        try:
            if finished:
                result = _with_incidental_variants(store.read_result(folder))
                found.setdefault(
                    (result.trial_id, result.started_at, _trial_key(result)), StoredTrial(folder, result)
                )
        except InputError as error:
            damaged.append(str(error))
    if not found:
        why = f" except damaged ones: {summarize(damaged, 3)}" if damaged else ""
        raise InputError(f"{places[0]}: no results here{why}; name the folder that `run --out` wrote")
    known = {trial.result.agent for trial in found.values()}
    if unknown := [agent for agent in agents if agent not in known]:
        raise InputError(f"--agent: no results of {unknown[0][:80]!r}; {suggest(unknown[0], known)}")
    chosen = [trial for trial in found.values() if not agents or trial.result.agent in agents]
    chosen.sort(key=lambda t: (t.result.scenario, t.result.agent, t.result.seed, t.result.started_at))
    return Collection(_with_retries(chosen), damaged, unfinished)


def _folders(place: Path) -> Iterator[tuple[Path, bool]]:
    top = place.parent if place.name == store.RESULT and place.is_file() else place
    if not top.is_dir():
        raise InputError(f"{place}: no such folder; name the one that `run --out` wrote")
    seen = top.resolve()
    return store.trial_folders(seen.relative_to(Path.cwd()) if seen.is_relative_to(Path.cwd()) else seen)


def _trial_key(result: TrialResult) -> tuple[object, ...]:
    return (
        result.scenario,
        result.scenario_digest,
        result.question,
        result.seed,
        result.agent,
        result.setup_digest,
        result.rules,
    )


def _with_retries(trials: Sequence[StoredTrial]) -> list[StoredTrial]:
    """Mark an error as retried if the same trial has a grade, or has a later error."""
    graded = {_trial_key(trial.result) for trial in trials if trial.is_graded}
    last = {_trial_key(trial.result): trial for trial in trials}
    return [
        t if t.is_graded else replace(t, retried=(q := _trial_key(t.result)) in graded or last[q] is not t)
        for t in trials
    ]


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


def _comparability_warnings(results: Sequence[TrialResult]) -> Iterator[str]:
    """Warn about differences between the trials that make their figures less comparable."""

    def several(subject: str, varying: str) -> Iterator[tuple[str, list[str]]]:
        groups: dict[str, set[str]] = defaultdict(set)
        for result in results:
            groups[getattr(result, subject)].add(str(getattr(result, varying)))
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
    by_agent: dict[str, set[str]] = defaultdict(set)
    for result in results:
        by_agent[result.agent].add(result.scenario)
    everything = set().union(*by_agent.values())
    for agent, scenarios in by_agent.items():
        if missing := sorted(everything - scenarios):
            names = summarize(missing, 3)
            yield f"{agent} has no graded trial of {names}, so its means cover fewer scenarios"
