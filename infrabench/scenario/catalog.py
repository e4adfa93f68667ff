"""Bundled scenarios, and new ones made from them."""

import re
import shutil
from pathlib import Path

from infrabench.core import paths
from infrabench.core.errors import InputError
from infrabench.core.text import suggest
from infrabench.scenario.document import read_document, read_yaml_text
from infrabench.scenario.folder import is_scenario, own_files, scenario_file


def bundled() -> dict[str, Path]:
    return {folder.name: folder for folder in sorted(paths.SCENARIOS.iterdir()) if scenario_file(folder)}


def locate(name: str) -> Path:
    first, *others = locate_all(name)
    if others:
        raise InputError(f"{name} holds {len(others) + 1} scenarios; name one of them, such as {first}")
    return first


def locate_all(name: str) -> list[Path]:
    """If the folder is not a scenario, return the scenarios in it."""
    folder = _folder(name)
    try:
        inside = [] if is_scenario(folder) else sorted(filter(is_scenario, folder.iterdir()))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; name a folder that you can read") from None
    return inside or [folder]


def _folder(name: str) -> Path:
    """Resolve a bundled name, a folder, a scenario.yaml or a task.toml. A bundled name comes first."""
    known = bundled()
    if name.lower() in known:
        return known[name.lower()]
    path = Path(name)
    if name and path.is_dir():
        return path
    if path.is_file() and path.name.lower() in ("scenario.yaml", "scenario.yml", "task.toml"):
        return path.parent
    raise InputError(
        f"{name!r} is neither a scenario's folder nor a bundled scenario; {suggest(name, known)}"
    )


def name_for(target: Path) -> str:
    """The name of a new scenario in this folder, which must be new or empty."""
    name = re.sub(r"[^a-z0-9]+", "-", target.resolve().name.lower()).strip("-")[:63]
    if not name:
        raise InputError(f"{target}: a scenario is named after its folder; use letters or digits in it")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} already exists and is not empty; choose a new folder")
    return name


def copy(source: Path, target: Path) -> str:
    """Copy a valid scenario to an empty or new folder, and name it after that folder."""
    name = name_for(target)
    if target.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{target} lies inside the scenario that it copies; choose another folder")
    try:
        for file in own_files(source):
            destination = target / file.relative_to(source)
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, destination)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"{target}: {error.strerror}; choose a folder that you can write to") from None
    if not (definition := scenario_file(target)):
        return name  # a task package, which is copied as it is
    lines = read_yaml_text(definition).split("\n")
    at = read_document(definition).lines[("name",)] - 1
    written = name if re.search(r"[a-z].*-|-.*[a-z]", name) else f'"{name}"'  # "123" and "no" need quotes
    rest = re.sub(
        r"(?i)(\bname\W?\s*:(?:\s|#.*)*)[^\s,}]+", rf"\g<1>{written}", "\n".join(lines[at:]), count=1
    )
    definition.write_text("\n".join([*lines[:at], rest]), encoding="utf-8")
    return name
