"""Selects a campaign's scenarios by name, by glob, or by layer, tag and difficulty."""

import fnmatch
import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.core.text import suggest
from infrabench.scenario import catalog
from infrabench.scenario.folder import is_scenario
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import AS_WRITTEN, PLAIN, PackageOptions, TaskOptions
from infrabench.tasks.package.options import require_used
from infrabench.trial import loader

_ALWAYS_VALID = {"l1", "l2", "l3", "l4", "easy", "medium", "hard"}


@dataclass(frozen=True)
class Selection:
    """A scenario must match at least one value of each filter that is given."""

    names: Sequence[str] = ()
    layers: Sequence[str] = ()
    tags: Sequence[str] = ()
    difficulties: Sequence[str] = ()
    # What a relative name is relative to.
    base: Path = Path()
    package_options: PackageOptions = AS_WRITTEN
    task_options: TaskOptions = PLAIN


def select(selection: Selection, seed: int) -> list[Scenario]:
    filters = {"layer": selection.layers, "tag": selection.tags, "difficulty": selection.difficulties}
    if not selection.names and not any(filters.values()):
        raise InputError("name a scenario, a glob such as '*', a campaign file, or a --layer or --tag")
    folders = {f.resolve(): f for name in selection.names or ["*"] for f in folders_of(name, selection.base)}
    try:
        found = chosen = [
            loader.validate(folder, seed, selection.package_options) for folder in folders.values()
        ]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; name a folder that you can read") from None
    for kind, words in filters.items():
        wanted = {part.strip().lower() for word in words for part in word.split(",")}
        known = {value for scenario in found for value in _values(scenario, kind)}
        # A valid layer or difficulty may match no scenario. Any other unknown word is a typo.
        if unknown := wanted - known - (_ALWAYS_VALID if wanted & known and kind != "tag" else set()):
            word = min(unknown)
            raise InputError(f"--{kind}: none of these scenarios has {word[:40]!r}; {suggest(word, known)}")
        chosen = [scenario for scenario in chosen if not wanted or wanted & _values(scenario, kind)]
    if not chosen:
        raise InputError(
            "no scenario has all of that layer, tag and difficulty; see `infrabench scenario list`"
        )
    require_used(selection.package_options, chosen)
    return chosen if selection.task_options == PLAIN else _with_task_options(selection, chosen, seed)


def _with_task_options(selection: Selection, chosen: Sequence[Scenario], seed: int) -> list[Scenario]:
    """For a diagnosis task, a glob or a filter selects only scenarios that have `truth`."""
    if selection.task_options.task != PLAIN.task and all(map(glob.has_magic, selection.names)):
        chosen = [scenario for scenario in chosen if scenario.diagnosis.truth] or chosen
    return [
        loader.validate(scenario.folder, seed, selection.package_options, selection.task_options)
        for scenario in chosen
    ]


def folders_of(name: str, base: Path) -> Iterator[Path]:
    """If a name or a glob matches bundled scenarios, folders that it also matches are ignored."""
    known = catalog.bundled()
    if name.lower() in known or (base / name).exists() or not glob.has_magic(name):
        local = base != Path() and name.lower() not in known and (base / name).exists()
        yield from catalog.locate_all(str(base / name) if local else name)
        return
    paths = glob.glob(name, root_dir=base)  # noqa: PTH207 (it may be absolute)
    matches = [known[match] for match in fnmatch.filter(known, name.lower())] or [
        base / path for path in sorted(paths) if is_scenario(base / path)
    ]
    if not matches:
        raise InputError(
            f"{name[:80]!r} matches no bundled scenario or scenario folder; see `infrabench scenario list`"
        )
    yield from matches


def _values(scenario: Scenario, kind: str) -> set[str]:
    values = {"layer": [scenario.layer], "tag": scenario.tags, "difficulty": [scenario.difficulty]}[kind]
    return {value.lower() for value in values}
