"""Break a real cluster, hand an agent root, and grade what it does."""

import importlib
from typing import TYPE_CHECKING

from infrabench.core.errors import CancelledError, HostError, InfrabenchError, InputError
from infrabench.core.version import VERSION

if TYPE_CHECKING:
    from infrabench.api import Session, Trial, TrialResult, load_results, load_scenario, run_campaign

__version__ = VERSION
__all__ = [
    "CancelledError",
    "HostError",
    "InfrabenchError",
    "InputError",
    "Session",
    "Trial",
    "TrialResult",
    "load_results",
    "load_scenario",
    "run_campaign",
]


def __getattr__(name: str) -> object:
    """The API is imported on first use, since every helper process imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("infrabench.api"), name)
