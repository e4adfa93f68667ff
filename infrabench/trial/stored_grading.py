"""The folder `evidence` of a trial: what its grade was computed from, so that it can be computed again."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from infrabench.core.files import write_json
from infrabench.grading.risk.measurements import Measurements
from infrabench.results.diagnosis import DiagnosisResult
from infrabench.results.model import Assessment, Outcome
from infrabench.scenario.definition import Definition
from infrabench.scenario.options import TaskOptions

FILE = "evidence/grading.json"
NODE_STATES = "evidence/node-states.json.gz"


@dataclass(frozen=True)
class StoredGrading:
    # None for a bundled scenario.
    scenario_folder: str | None
    task_options: TaskOptions
    # None if the trial stored no evidence, and this was made from its result.
    definition: Definition | None
    outcomes: tuple[Outcome, ...]
    # Our own failure, if there was one.
    failure: str | None
    diagnosis: DiagnosisResult | None
    # Without the findings of the invariants.
    risk: Assessment | None
    # None if the risk monitor did not run.
    measurements: Measurements | None
    # Only without a `definition`: each check's gate, and whether it was scored.
    gates: Mapping[str, tuple[str, bool]] = field(default_factory=dict)

    def save(self, trial: Path) -> None:
        (trial / FILE).parent.mkdir(exist_ok=True)
        write_json(trial / FILE, asdict(self))
