"""How many cores a scenario's lab really uses. Trials measure it, and the state directory remembers it."""

import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

from infrabench.core import paths, records
from infrabench.core.errors import HostError
from infrabench.core.files import digest, write_json
from infrabench.core.records import Amount
from infrabench.lab import cgroups, scheduling
from infrabench.lab.lab import Lab
from infrabench.scenario.model import Scenario

_KEPT_TRIALS = 10


@dataclass(frozen=True)
class CpuUse:
    """Mean cores."""

    # While the symptoms are confirmed, and while the agent works.
    before_gates: Amount
    gates: Amount

    @property
    def peak(self) -> float:
        return max(self.before_gates, self.gates)


class Meter:
    """Measures a lab whose supervisor is in the lab's cgroup."""

    def __init__(self, lab: Lab) -> None:
        self._group = lab.name
        self._began, self._wanted_s = time.monotonic(), self._read()

    def cores(self) -> float:
        """The mean since the last call."""
        now, wanted_s = time.monotonic(), self._read()
        cores = max(wanted_s - self._wanted_s, 0) / (now - self._began)
        self._began, self._wanted_s = now, wanted_s
        return round(cores, 2)

    def _read(self) -> float:
        # Without the time that it waited for a core, a lab on a crowded machine would seem to need little.
        return cgroups.cpu_seconds(self._group) + scheduling.of_containers(self._group, ()).waited_s


class CpuHistory:
    """The latest measurements of each incident. A file that cannot be used only means that there are none."""

    def __init__(self) -> None:
        self._trials: dict[str, list[CpuUse]] = {}
        self._assumed: dict[str, CpuUse] = {}

    def expected(self, key: str) -> CpuUse | None:
        """For the gates it is the highest use, because a failed check waits and so lowers a trial's mean."""
        if not (trials := self._of(key)):
            return self._assumed.get(key)
        return CpuUse(fmean(use.before_gates for use in trials), max(use.gates for use in trials))

    def assume(self, key: str, use: CpuUse) -> None:
        """Expect this use until a whole trial has been measured. It is not stored."""
        self._assumed[key] = use

    def add(self, key: str, use: CpuUse) -> None:
        trials = self._trials[key] = [*self._of(key), use][-_KEPT_TRIALS:]
        with suppress(OSError):
            _file(key).parent.mkdir(exist_ok=True)
            write_json(_file(key), list(map(asdict, trials)))

    def _of(self, key: str) -> list[CpuUse]:
        if key not in self._trials:
            self._trials[key] = []
            with suppress(OSError, HostError):
                self._trials[key] = records.read(list[CpuUse], _file(key))
        return self._trials[key]


def key_of(scenario: Scenario, scenario_digest: str, backend: str) -> str:
    """Each problem has its own key, because one fault may use far more CPU time than another."""
    problem = scenario.problem.name if scenario.problem else ""
    incident = digest(scenario_digest, scenario.task_options.task, problem, scenario.is_healthy)
    return f"{scenario.name.replace('/', '-')[:100]}_{backend}_{incident[:12]}"


def _file(key: str) -> Path:
    return paths.home() / "cpu-use" / f"{key}.json"
