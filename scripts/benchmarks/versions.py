"""The versions of infrabench that are measured side by side, and the samples that a run has so far."""

import json
import os
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import report, timed
from infrabench.core import paths
from infrabench.core.files import write_json

ROOT = Path(__file__).resolve().parents[2]

Sample = Mapping[str, float]


@dataclass(frozen=True)
class Version:
    name: str
    folder: Path
    home: Path

    @classmethod
    def current(cls) -> "Version":
        return cls("this version", ROOT, paths.home())

    def clone(self, commit: str) -> None:
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, self.folder], check=True)
        subprocess.run(["git", "-C", self.folder, "checkout", "--quiet", "--detach", commit], check=True)

    def run(self, *argv: str | Path, **variables: str) -> tuple[float, str]:
        """Return the wall time and the output. CI keeps scripts/setup from putting the clone on the PATH."""
        unusual = ("INFRABENCH_", "PYTHONDONTWRITEBYTECODE")
        environment = {key: value for key, value in os.environ.items() if not key.startswith(unusual)}
        return timed(argv, environment | {"INFRABENCH_HOME": str(self.home), "CI": "1", **variables})

    def infrabench(self, *words: str, prefix: Sequence[str] = ()) -> tuple[float, str]:
        return self.run(*prefix, self.folder / ".venv/bin/infrabench", *words)


def commit_of(name: str) -> str:
    return timed(["git", "-C", ROOT, "rev-parse", "--verify", f"{name}^{{commit}}"], os.environ)[1].strip()


class Comparison:
    """Measures this version and an earlier commit in turn. A second run in the same folder goes on."""

    def __init__(self, folder: Path, runs: int, against: str) -> None:
        self.folder, self.runs = folder, runs
        self.current = Version.current()
        self.commit = commit_of(against) if against else ""
        name = self.commit[:7]
        self.earlier = [Version(name, folder / name, folder / f"{name}-home")] if against else []
        self._file = folder / "samples.json"
        self._samples: dict[str, Sample] = json.loads(self._file.read_bytes()) if self._file.exists() else {}

    def versions(self) -> list[Version]:
        """Return the versions, ready to run. This version is the last."""
        for version in self.earlier:
            if not version.folder.exists():
                version.clone(self.commit)
            version.run(version.folder / "scripts/setup")
        return [*self.earlier, self.current]

    def sample(self, key: Sequence[object], measure: Callable[[], Sample]) -> Sample:
        if (name := " / ".join(map(str, key))) not in self._samples:
            self._samples[name] = measure()
            write_json(self._file, self._samples)
        return self._samples[name]


def report_versions(what: str, unit: str, samples: Mapping[str, list[float]]) -> None:
    """Print each version's figure, and the last one's as a multiple of the first one's."""
    for name, values in samples.items():
        report(f"{what}, {name}" if len(samples) > 1 else what, unit, values)
    first, *others = map(statistics.median, samples.values())
    if others and first:
        print(f"{'':<58}{others[-1] / first:9.2f} times", flush=True)
