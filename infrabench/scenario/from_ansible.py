"""A new scenario around a copy of existing roles, or of a site playbook and its project."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from string import Template

from infrabench.core.errors import InputError
from infrabench.core.files import files_under
from infrabench.scenario.catalog import name_for
from infrabench.scenario.folder import MAX_FILES
from infrabench.scenario.stack import with_dependencies

_SKELETON = Path(__file__).with_name("skeleton")
_HOSTS = re.compile(r"^[- ]+hosts:([^#\n{]*)$|^[- ]+hosts:([^#\n{]*)#", re.MULTILINE)
_IMPORT = re.compile(r"import_playbook:\s*[\"']?([^\s\"']+)")


class _Template(Template):
    delimiter = "@"  # scenario.yaml has its own use for "$"


def around_roles(roles: Sequence[Path], target: Path) -> str:
    """The roles that they depend on are copied too, if they are in the same folder."""
    roles = [Path(os.path.abspath(role)) for role in roles]
    for role in roles:
        if not any(role.glob("tasks/*.y*ml")) and not any(role.glob("meta/main.y*ml")):
            raise InputError(f"--role: {role} has no tasks/main.yml; name the folder of one role")
    copies = {f"roles/{folder.name}": folder for role in roles for folder in with_dependencies(role)}
    return _write(target, copies, f"roles: {json.dumps([role.name for role in roles])}", [])


def around_playbook(playbook: Path, target: Path) -> str:
    """The project is the playbook's folder, or the folder above if only that has roles/ or ansible.cfg."""
    if not playbook.is_file():
        raise InputError(f"--playbook: {playbook}: no such file; check the path")
    playbook = playbook.resolve()
    marked = (f for f in playbook.parents[:2] if (f / "roles").is_dir() or (f / "ansible.cfg").is_file())
    project = next(marked, playbook.parent)
    groups = dict.fromkeys(group for group in _groups(playbook, set()) if group not in ("all", "localhost"))
    stack = f"playbook: {json.dumps(f'ansible/{playbook.relative_to(project)}')}"
    return _write(target, {"ansible": project}, stack, list(groups))


def _groups(playbook: Path, seen: set[Path]) -> Iterator[str]:
    if playbook.is_file() and playbook not in seen:
        seen.add(playbook)
        text = playbook.read_text("utf-8-sig", "replace")
        for pattern in map("".join, _HOSTS.findall(text)):
            yield from re.findall(r"(?<![!\w.*-])[A-Za-z_][\w.-]*(?![\w.*-])", pattern)
        for name in _IMPORT.findall(text):
            yield from _groups((playbook.parent / name).resolve(), seen)


def _write(target: Path, copies: Mapping[str, Path], stack: str, groups: Sequence[str]) -> str:
    name = name_for(target)
    found = (
        (target / place / file.relative_to(folder), file)
        for place, folder in copies.items()
        for file in _files(folder)
    )
    if len(files := dict(islice(found, MAX_FILES))) >= MAX_FILES:
        raise InputError(
            f"{next(iter(copies.values()))}: over {MAX_FILES} files; copy only what the stack uses"
        )
    values = {"name": name, "stack": stack, "groups": json.dumps(groups)}
    try:
        for copy, original in files.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, copy)
        for template in files_under(_SKELETON):
            file = target / template.relative_to(_SKELETON).with_suffix("")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(_Template(template.read_text()).substitute(values), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; check its permissions") from None
    return name


def _files(folder: Path) -> Iterator[Path]:
    """Links are followed, unless they loop. Hidden files at the top, such as a vault's password, stay."""
    for top, folders, names in os.walk(folder, followlinks=True):
        here, hidden = Path(top), "." if top == str(folder) else ".git"
        above = {parent.resolve() for parent in (here, *here.parents)}
        folders[:] = [n for n in folders if not n.startswith(hidden) and (here / n).resolve() not in above]
        yield from (here / n for n in names if not (here == folder and n[0] == ".") and (here / n).is_file())
