"""What the fork server loads once, so that no supervisor, gateway or gate has to."""

import functools
import importlib

from infrabench import plugins
from infrabench.grading import checker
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
    plugins.names("tasks")
