"""What no sandbox may show: scenarios, task packages, trials, and the controller's own files."""

import functools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from infrabench.agents import installed
from infrabench.core import paths

_HOME_SECRETS = (".ssh", ".gnupg", ".aws", ".kube", ".docker", ".netrc", ".ansible", ".config/gcloud")
_OF_A_SCENARIO = {"instruction.md", "solution", "controls", "problems"}
# A file marks a hidden folder only if one of the listed names is beside it. Alone, it may be the agent's.
_MARKS = {
    "scenario.yaml": _OF_A_SCENARIO,
    "scenario.yml": _OF_A_SCENARIO,
    "base.yaml": _OF_A_SCENARIO,
    "task.toml": {"instruction.md", "solution", "tests", "steps"},
    "events.jsonl": {"logs"},
}


def controller_paths() -> Iterator[Path]:
    package = paths.PACKAGE
    yield from (package, paths.SCENARIOS, paths.VERIFIERS, paths.PLAYBOOKS, paths.home(), paths.RUNTIME)
    # A checkout's history holds every answer too.
    yield from (package.parent / name for name in (".git", "inventories", "results", "tests/labs", "docs"))
    yield from map(Path, ("/run", "/var/lib/containers", "/var/lib/libvirt", "/etc/ansible", "/etc/ssh"))
    yield from (home / name for home in installed.homes() for name in _HOME_SECRETS)


def below(shared: Path) -> Iterator[Path]:
    """Yield the folders below `shared` that hold answers, and the .git folders of their repositories."""
    for top, folders, files in os.walk(shared):
        here = Path(top)
        if _holds_answers([*folders, *files]):
            folders.clear()
            yield here
            yield from (parent / ".git" for parent in here.parents if parent.is_relative_to(shared))
        elif here.name in ("site-packages", "dist-packages"):
            folders.clear()
            yield here / paths.PACKAGE.name
        folders[:] = [name for name in folders if name not in ("node_modules", ".git")]


def around(path: Path) -> Path | None:
    """Return the folder of answers that contains this path, or is this path."""
    real = path.resolve()
    for folder in (real, *real.parents):
        with suppress(OSError):
            if _holds_answers(os.listdir(folder)):  # noqa: PTH208
                return folder
    return None


def among(names: Iterable[str], top: Path, hidden: Iterable[Path]) -> list[str]:
    """Return the names, relative to `top`, of the files that are hidden or link to hidden files."""
    closed = [path.resolve() for path in (*controller_paths(), *hidden)]
    inside_answers = functools.cache(around)
    real = {name: (top / name).resolve() for name in names}
    return [
        name
        for name, path in real.items()
        if inside_answers(path.parent) or any(path.is_relative_to(folder) for folder in closed)
    ]


def _holds_answers(names: Iterable[str]) -> bool:
    present = {name.lower() for name in names}
    return any(mark in present and beside & present for mark, beside in _MARKS.items())
