"""What AIOpsLab's clients expect around them when they are imported."""

import importlib.util
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from infrabench.agents.kept_folder import VARIABLE

# AIOpsLab's clients keep the model's replies in this folder, below the current one.
_REPLY_CACHE = "cache_dir"


def prepare(is_trial: bool) -> None:
    """Call it in the agent's process, before the agent's module is imported."""
    _replace_orchestrator()
    if is_trial:
        _work_in(Path(os.environ[VARIABLE]))


def _work_in(folder: Path) -> None:
    """Give the trial its own current folder. Links keep the agent's relative paths working."""
    for entry in Path.cwd().iterdir():
        if entry.name != _REPLY_CACHE:
            (folder / entry.name).symlink_to(entry)
    os.chdir(folder)


def _replace_orchestrator() -> None:
    """A client imports AIOpsLab's orchestrator for its `__main__` block, which does not run here.

    The real one needs AIOpsLab's config.yml and all its dependencies. AIOpsLab's other modules, such as its
    parser, can still be imported if they are there.
    """
    real = PathFinder.find_spec("aiopslab", [str(Path.cwd())]) or importlib.util.find_spec("aiopslab")
    tops = (real and real.submodule_search_locations) or ()
    classes = {"orchestrator": "Orchestrator", "orchestrator.problems.registry": "ProblemRegistry"}
    for name in (*([] if real else [""]), "orchestrator.problems", *classes):
        module = ModuleType(f"aiopslab.{name}".rstrip("."))
        module.__path__ = [str(Path(top, *name.split("."))) for top in tops]
        if name in classes:
            setattr(module, classes[name], _Unavailable)
        sys.modules[module.__name__] = module


class _Unavailable:
    def __init__(self, *_: object, **__: object) -> None:
        raise RuntimeError(
            "infrabench takes the place of AIOpsLab's orchestrator; "
            'start that one only under `if __name__ == "__main__":`'
        )
