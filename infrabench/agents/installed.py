"""Where an agent's program is installed, and what else it needs in order to run."""

import os
import pwd
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from infrabench.core.errors import InputError


def find(name: str, remedy: str) -> Path:
    """A program on the PATH, or in the places that sudo leaves off it."""
    own = [folder / ".local/bin" for folder in homes()]
    found = shutil.which(name, path=":".join([os.environ.get("PATH", os.defpath), *map(str, own)]))
    if not found:
        raise InputError(f"--agent: no program {name[:80]!r} to run; {remedy}")
    return Path(os.path.abspath(found))


def homes() -> list[Path]:
    users = {"root", os.environ.get("SUDO_USER", "root")}
    return list({Path.home(), *(Path(entry.pw_dir) for entry in pwd.getpwall() if entry.pw_name in users)})


def interpreter(program: Path) -> list[Path]:
    try:
        with program.open("rb") as file:
            first_line = file.readline(256).decode(errors="replace")
    except OSError:
        return []
    if not (match := re.match(r"#!\s*(?:/usr/bin/env\s+(?:-S\s+)?)?(\S+)", first_line)):
        return []
    return [find(match[1], f"{program} needs it")]


def installation(program: Path) -> Iterator[Path]:
    """The program and, at each link on the way to it, the npm tree or Python environment that it is in."""
    for _ in range(16):
        prefix = program.parent.parent
        trees = [folder for folder in program.parents if folder.name == "node_modules"]
        yield program
        if trees:
            yield trees[-1]
        elif (prefix / "pyvenv.cfg").exists() or any(prefix.glob("lib/python3*/os.py")):
            yield prefix
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))
