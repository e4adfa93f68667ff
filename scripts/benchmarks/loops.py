"""Measures what people wait for: the demo, a campaign, a certification, and a command on a node."""

import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from benchmarks.measure import CASSANDRA, CONTAINERS
from benchmarks.speed import warm_up
from benchmarks.versions import Comparison, Sample, Version, commit_of, report_versions
from infrabench.lab.journal import remove_tree

_CAMPAIGN_TRIALS = 20


def demo(comparison: Comparison) -> None:
    """Run it once in a new clone, with no images, and with empty caches for pip and Maven."""

    def measure(version: Version, commit: str) -> Sample:
        remove_tree(version.folder, version.home)
        version.clone(commit)
        with tempfile.TemporaryDirectory() as caches:
            maven = f"-Dmaven.repo.local={caches}/maven"
            command = (version.folder / "scripts/demo", "--retries=0")
            return {"seconds": version.run(*command, XDG_CACHE_HOME=caches, MAVEN_OPTS=maven)[0]}

    fresh = Version(comparison.current.name, comparison.folder / "head", comparison.folder / "head-home")
    clones = [*((version, comparison.commit) for version in comparison.earlier), (fresh, commit_of("HEAD"))]
    samples = {}
    for version, commit in clones:
        sample = comparison.sample(("demo", version.name), partial(measure, version, commit))
        samples[version.name] = [sample["seconds"]]
    remove_tree(fresh.folder, fresh.home)
    report_versions("scripts/demo", "s", samples)


def campaign(comparison: Comparison) -> None:
    def per_minute(version: Version) -> float:
        with tempfile.TemporaryDirectory() as out:
            options = (CONTAINERS, "--agent=oracle", f"--attempts={_CAMPAIGN_TRIALS}", "--retries=0")
            return 60 * _CAMPAIGN_TRIALS / version.infrabench("run", "hello-world", *options, "--out", out)[0]

    _in_turn(comparison, "hello-world trials a minute", "", "hello-world", comparison.runs, per_minute)


def certify(comparison: Comparison) -> None:
    def seconds(version: Version) -> float:
        with tempfile.TemporaryDirectory() as out:
            return version.infrabench("scenario", "certify", CASSANDRA, CONTAINERS, "--out", out)[0]

    _in_turn(comparison, "certifying Cassandra", "s", CASSANDRA, 1, seconds)


def ssh(comparison: Comparison) -> None:
    def samples(version: Version) -> Sample:
        version.infrabench("scenario", "up", "hello-world", CONTAINERS)
        try:
            command = ("scenario", "ssh", "hello-world", "--", "true")
            return {str(at): version.infrabench(*command)[0] for at in range(10 * comparison.runs)}
        finally:
            version.infrabench("scenario", "down", "hello-world")

    found = {v.name: comparison.sample(("ssh", v.name), partial(samples, v)) for v in comparison.versions()}
    report_versions("scenario ssh S -- true", "s", {name: [*times.values()] for name, times in found.items()})


def _in_turn(
    comparison: Comparison,
    what: str,
    unit: str,
    scenario: str,
    runs: int,
    measure: Callable[[Version], float],
) -> None:
    def sample(version: Version) -> Sample:
        return {"value": measure(version)}

    versions, samples = comparison.versions(), defaultdict(list)
    for version in versions:
        warm_up(comparison, version, scenario)
    for run in range(runs):
        for version in versions:
            found = comparison.sample((what, version.name, run), partial(sample, version))
            samples[version.name].append(found["value"])
    report_versions(what, unit, samples)
