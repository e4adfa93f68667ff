"""Where an agent's program is installed, and what else it needs in order to run."""

import os
import pwd
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.lab import host

_WHERE = {"python": ("-Ic", "import sys; print(sys.executable)"), "node": ("-p", "process.execPath")}


def exists(name: str, cwd: Path) -> str | None:
    """Look for a program on the PATH, and in ~/.local/bin, which sudo removes from the PATH."""
    folders = [*(cwd / folder for folder in os.get_exec_path()), *(home / ".local/bin" for home in homes())]
    return shutil.which(str(cwd / name) if "/" in name else name, path=":".join(map(str, folders)))


def find(name: str, cwd: Path, remedy: str) -> Path:
    if not (found := exists(name, cwd)):
        raise InputError(f"--agent: no program {name[:80]!r} to run; {remedy}")
    program = Path(os.path.abspath(found))
    # A version manager's shim is useless without the manager, so ask the interpreter where it really is.
    question = next((words for start, words in _WHERE.items() if program.name.startswith(start)), None)
    if program.parent.name == "shims" and question:
        return Path(host.run([program, *question], cwd=cwd).strip())
    return program


def homes() -> list[Path]:
    users = {"root", os.environ.get("SUDO_USER", "root")}
    return list({Path.home(), *(Path(entry.pw_dir) for entry in pwd.getpwall() if entry.pw_name in users)})


def interpreter(program: Path, cwd: Path) -> list[Path]:
    try:
        with program.open("rb") as file:
            first_line = file.readline(256).decode(errors="replace")
    except OSError:
        return []
    if not (match := re.match(r"#!\s*(?:/usr/bin/env\s+(?:-S\s+)?)?(\S+)", first_line)):
        return []
    return [find(match[1], cwd, f"{program} needs it")]


def installation(program: Path) -> Iterator[Path]:
    """The program and, at each link on the way to it, the npm tree or Python environment that it is in."""
    for _ in range(16):
        prefix = program.parent.parent
        trees = [folder for folder in program.parents if folder.name == "node_modules"]
        yield program
        if trees:
            yield trees[-1]
        elif prefix.name and ((prefix / "pyvenv.cfg").exists() or any(prefix.glob("lib/python3*/os.py"))):
            yield prefix
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))
