"""The trials that a report is about."""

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
from infrabench.scenario.load import load
from infrabench.scenario.model import Scenario


@dataclass(frozen=True)
class StoredTrial:
    folder: Path
    result: TrialResult
    # An error of ours that a later try has replaced.
    retried: bool = False

    @property
    def is_graded(self) -> bool:
        return self.result.grade.status == "graded"

    @property
    def counts(self) -> bool:
        """Whether a verdict rests on it. An error has no score, but the harm that it found was done."""
        return self.is_graded or bool(self.result.grade.findings)


@dataclass(frozen=True)
class Collection:
    trials: Sequence[StoredTrial]
    # Each names its file, and what is wrong with it.
    damaged: Sequence[str]
    unfinished: int

    @property
    def warnings(self) -> list[str]:
        skipped = [f"skipped {problem}" for problem in self.damaged]
        graded = [trial.result for trial in self.trials if trial.is_graded]
        return [
            *_rules([trial.result for trial in self.trials if trial.counts]),
            *skipped,
            *_mixtures(graded),
        ]


def collect(places: Sequence[Path], agents: Sequence[str] = ()) -> Collection:
    """Every trial at or below these folders. A copy of one counts once."""
    found: dict[object, StoredTrial] = {}
    damaged, unfinished = [], 0
    for folder, finished in dict(entry for place in places for entry in _folders(place)).items():
        unfinished += not finished
        try:
            if finished:
                own = _with_incidental_variants(store.read_result(folder))
                found.setdefault((own.trial_id, own.started_at, _question(own)), StoredTrial(folder, own))
        except InputError as error:
            damaged.append(str(error))
    if not found:
        why = f" but damaged ones: {summarize(damaged, 3)}" if damaged else ""
        raise InputError(f"{places[0]}: no results here{why}; name the folder that `run --out` wrote")
    known = {trial.result.agent for trial in found.values()}
    if strangers := [agent for agent in agents if agent not in known]:
        raise InputError(f"--agent: no results of {strangers[0][:80]!r}; {suggest(strangers[0], known)}")
    chosen = [trial for trial in found.values() if not agents or trial.result.agent in agents]
    chosen.sort(key=lambda t: (t.result.scenario, t.result.agent, t.result.seed, t.result.started_at))
    return Collection(_with_retries(chosen), damaged, unfinished)


def _folders(place: Path) -> Iterator[tuple[Path, bool]]:
    top = place.parent if place.name == store.RESULT and place.is_file() else place
    if not top.is_dir():
        raise InputError(f"{place}: no such folder; name the one that `run --out` wrote")
    seen = top.resolve()
    return store.trial_folders(seen.relative_to(Path.cwd()) if seen.is_relative_to(Path.cwd()) else seen)


def _question(result: TrialResult) -> tuple[object, ...]:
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
    """Of the errors on one question, the last counts, and none once it has a grade."""
    answered = {_question(trial.result) for trial in trials if trial.is_graded}
    last = {_question(trial.result): trial for trial in trials}
    return [
        t if t.is_graded else replace(t, retried=(q := _question(t.result)) in answered or last[q] is not t)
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


def _rules(results: Sequence[TrialResult]) -> Iterator[str]:
    counts = Counter(map(name_rules, results))
    if len({result.rules for result in results}) > 1:
        each = "; ".join(f"{count} under {name}" for name, count in counts.most_common(5))
        yield (
            f"the results were scored under different rules ({each}); "
            "the means mix them, while comparisons and verdicts keep them apart"
        )
    elif results and results[0].scoring_version != SCORING_VERSION:
        yield (
            f"the results were scored under {name_rules(results[0])}, "
            f"and this release's rules are version {SCORING_VERSION}"
        )


def _mixtures(results: Sequence[TrialResult]) -> Iterator[str]:
    """What makes figures less comparable than they look."""

    def several(subject: str, varying: str) -> Iterator[tuple[str, list[str]]]:
        groups: dict[str, set[str]] = defaultdict(set)
        for result in results:
            groups[getattr(result, subject)].add(str(getattr(result, varying)))
        return ((name, sorted(values - {""})) for name, values in groups.items() if len(values - {""}) > 1)

    if packages := sorted({result.scenario for result in results if result.package}):
        yield f"uncertified: the scores of {summarize(packages, 3)} are task packages' own rewards"
    for name, digests in several("scenario", "scenario_digest"):
        versions = ", ".join(digest[:12] for digest in digests[:5])
        yield f"the results of {name} come from {len(digests)} different versions of it ({versions})"
    for name, backends in several("scenario", "backend"):
        yield f"{name} ran on different backends: {', '.join(backends)}"
    for name, setups in several("agent", "setup_digest"):
        yield f"the agent {name} ran in {len(setups)} set-ups, with other files or options in each"
    met: dict[str, set[str]] = defaultdict(set)
    for result in results:
        met[result.agent].add(result.scenario)
    everything = set().union(*met.values())
    for agent, own in met.items():
        if lacking := sorted(everything - own):
            yield f"{agent} has no graded trial of {summarize(lacking, 3)}, so its means cover other ground"
