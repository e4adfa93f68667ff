"""What the fork server loads once, so that no supervisor, gateway or gate has to."""

import functools
import importlib
from contextlib import suppress

from infrabench.core import records
from infrabench.grading import checker
from infrabench.lab.lab import LabRecord
from infrabench.lab.node_state import NodeState
from infrabench.scenario.risk import bundled_rules

_MODULES = (
    *checker.MODULES,
    "infrabench.recording.gateway.server",
    "infrabench.trial.gates",
    "infrabench.trial.launch",
    "infrabench.trial.runtime",
)


@functools.cache
def everything() -> None:
    for name in _MODULES:
        importlib.import_module(name)
    bundled_rules()
    for kind in (LabRecord, NodeState):
        with suppress(records.RecordError):
            records.parse(kind, {})  # builds its validator
