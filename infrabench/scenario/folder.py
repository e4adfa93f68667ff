"""Finding a scenario's files without leaving its folder."""

import os
from pathlib import Path, PurePosixPath

from infrabench.core.errors import InputError
from infrabench.core.files import files_under
from infrabench.core.text import shorten
from infrabench.scenario.document import MAX_DEPTH, Document, Place

MAX_FILES = 10_000
RESULTS = "results"


def find(folder: Path, relative: str) -> Path | None:
    """The path `relative` below `folder`, in whatever letter case it was saved."""
    path = folder
    for part in PurePosixPath(relative.replace("\\", "/")).parts:
        names = sorted(child.name for child in path.iterdir()) if path.is_dir() else []
        name = part if part in names else next((n for n in names if n.lower() == part.lower()), None)
        if name is None:
            return None
        path = path / name
    return path if path.exists() else None


def scenario_file(folder: Path) -> Path | None:
    return find(folder, "scenario.yaml") or find(folder, "scenario.yml")


def is_scenario(folder: Path) -> bool:
    return bool(scenario_file(folder) or find(folder, "task.toml"))


def named_file(document: Document, place: Place, relative: str, *fallbacks: Path) -> Path:
    """Find the file named at `place`: first in the scenario's folder, then among the bundled files."""
    shown = shorten(relative, 100)
    parts = PurePosixPath(relative.replace("\\", "/"))
    if parts.is_absolute() or ".." in parts.parts:
        raise document.error(place, f"{shown!r} leaves the scenario's folder; move the file into it")
    for folder in (document.path.parent, *fallbacks, *document.bases):
        if (path := find(folder, relative)) and path.is_file():
            return path
    raise document.error(place, f"no file {shown!r} in {document.path.parent}; add it, or correct the name")


def own_files(folder: Path) -> list[Path]:
    """List the scenario's files, without the results that `run .` writes to the same folder."""
    return [file for file in files_under(folder) if file.relative_to(folder).parts[0] != RESULTS]


def anchored(path: Path) -> Path:
    """Make the path absolute. If the file is a symbolic link, do not follow it."""
    return path.parent.resolve() / path.name


def refuse_escapes(folder: Path) -> None:
    """A scenario is copied, hashed and uploaded whole, so no link in it may point outside or loop."""
    root, count = folder.resolve(), 0
    for parent, folders, files in os.walk(folder):
        depth = len(Path(parent).relative_to(folder).parts)
        folders[:] = [name for name in folders if name != ".git" and (depth or name != RESULTS)]
        count += len(folders) + len(files)
        if count > MAX_FILES or depth > MAX_DEPTH:
            limits = f"over {MAX_FILES} files or {MAX_DEPTH} levels"
            raise InputError(f"{folder}: {limits}; keep only the scenario in this folder")
        for path in (Path(parent, name) for name in folders + files):
            if not path.is_symlink():
                continue
            if not Path(os.path.realpath(path)).is_relative_to(root):
                raise InputError(f"{path}: this link leaves the scenario's folder; replace it with a copy")
            if not path.is_file():
                raise InputError(f"{path}: this link does not lead to a file; replace it with a copy")
