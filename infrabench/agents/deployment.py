"""What a team gives its agent beside the incident: a system prompt, runbooks, hints and model options.

The files are read once, so that every trial of a command and every worker gets the same content.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from infrabench.agents import hidden_files, model_options
from infrabench.agents.model_options import ModelOptions
from infrabench.core.credentials import secrets_in
from infrabench.core.errors import InputError
from infrabench.core.files import digest
from infrabench.core.text import decode
from infrabench.results.model import Runbooks

# A coding CLI gets the prompt as one argument, which may have 128 kB.
_LONGEST_PROMPT = 100_000
_MOST_RUNBOOK_BYTES, _MOST_RUNBOOKS = 16 << 20, 2000

# The files that a program gets, and the variables that name them in a sandbox.
FILE_VARIABLES = {"system_prompt.md": "SYSTEM_PROMPT_FILE", "model_options.json": "MODEL_OPTIONS_FILE"}

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Runbook:
    # Its path below the folder.
    name: str
    content: bytes = field(repr=False)
    is_executable: bool = False


@dataclass(frozen=True)
class Deployment:
    system_prompt: str | None = field(default=None, repr=False)
    runbooks: tuple[Runbook, ...] = ()
    model_options: ModelOptions = field(default_factory=dict)
    # How many of the scenario's hints are added to the brief.
    hints: int = 0

    @classmethod
    def read(
        cls,
        system_prompt: StrPath | None = None,
        runbooks: StrPath | None = None,
        options: Sequence[str] | ModelOptions = (),
        cwd: Path = Path(),
    ) -> "Deployment":
        parsed = model_options.parse(options)
        _refuse_secrets("--model-option", json.dumps(parsed).encode())
        return cls(
            None if system_prompt is None else _read_prompt(_path("--system-prompt", system_prompt, cwd)),
            () if runbooks is None else _read_runbooks(_path("--runbooks", runbooks, cwd)),
            parsed,
        )

    @property
    def runbooks_summary(self) -> Runbooks | None:
        contents = [(r.name, hashlib.sha256(r.content).hexdigest(), r.is_executable) for r in self.runbooks]
        return Runbooks(digest(contents)[:16], tuple(r.name for r in self.runbooks)) if contents else None

    @property
    def digest_parts(self) -> list[object]:
        """For the setup digest. It is empty if nothing is given."""
        runbooks = self.runbooks_summary
        parts: list[object] = [self.system_prompt, runbooks and runbooks.digest, dict(self.model_options)]
        parts += [self.hints] if self.hints else []
        return [parts] if any(parts) else []

    @property
    def files(self) -> Mapping[str, str]:
        """For an agent that is a program: the names and the texts of the files that it gets."""
        options = json.dumps(self.model_options) + "\n" if self.model_options else None
        texts = dict(zip(FILE_VARIABLES, (self.system_prompt, options), strict=True))
        return {name: text for name, text in texts.items() if text}


NO_DEPLOYMENT = Deployment()


def _path(option: str, written: StrPath, cwd: Path) -> Path:
    path = cwd / os.path.expanduser(written)  # noqa: PTH111
    if not os.fspath(written) or not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"{option}: {str(path)[:200]}: no such file or folder; check the path")
    return path


def _read_prompt(file: Path) -> str:
    data = _read("--system-prompt", file, _LONGEST_PROMPT)
    if len(data) > _LONGEST_PROMPT:
        raise InputError(
            f"--system-prompt: {file} is over the limit of {_LONGEST_PROMPT // 1000} kB; "
            "move the details to --runbooks"
        )
    if text := decode(data, f"--system-prompt: {file}").strip():
        return text
    raise InputError(f"--system-prompt: {file} is empty; write the prompt there, or leave the option out")


def _read_runbooks(top: Path) -> tuple[Runbook, ...]:
    if not top.is_dir():
        raise InputError(f"--runbooks: {top} is not a folder; name the folder that holds the runbooks")
    found: list[Runbook] = []
    room = _MOST_RUNBOOK_BYTES
    for file in _files(top, top):
        content = _read("--runbooks", file, room)
        found.append(Runbook(str(file.relative_to(top)), content, bool(file.stat().st_mode & 0o100)))
        room -= len(content)
        if room < 0 or len(found) > _MOST_RUNBOOKS:
            raise InputError(
                f"--runbooks: {top} is over the limit of {_MOST_RUNBOOK_BYTES >> 20} MB or "
                f"{_MOST_RUNBOOKS} files; name a smaller folder"
            )
    if not found:
        raise InputError(f"--runbooks: {top} has no files; put the runbooks there, or leave the option out")
    return tuple(found)


def _files(folder: Path, top: Path, parents: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Names that begin with a dot, such as .git and .env, are left out."""
    if answers := hidden_files.around(folder):
        raise InputError(
            f"--runbooks: {answers} is a scenario or a trial, which no agent may read; "
            "keep the runbooks in a folder of their own"
        )
    parents = (*parents, folder.resolve())
    for path in sorted(path for path in folder.glob("*") if not path.name.startswith(".")):
        real = Path(os.path.realpath(path))
        if real in parents or not real.is_relative_to(top.resolve()) or hidden_files.around(real.parent):
            raise InputError(f"--runbooks: {path} is a link that leaves its folder; put a copy in its place")
        yield from _files(path, top, parents) if path.is_dir() else [path]


def _read(option: str, file: Path, limit: int) -> bytes:
    """Returns one byte more than `limit` if the file is larger."""
    if not file.is_file():
        raise InputError(f"{option}: {file} is not a regular file; use a text file")
    try:
        with file.open("rb") as opened:
            data = opened.read(limit + 1)
    except OSError as error:
        raise InputError(f"{option}: {file}: {error.strerror}; make it readable") from None
    _refuse_secrets(f"{option}: {file}", data)
    return data


def _refuse_secrets(place: str, data: bytes) -> None:
    for name, value in os.environ.items():
        if any(os.fsencode(secret) in data for secret in secrets_in({name: value})):
            raise InputError(f"{place}: the value of ${name} would be kept in the results; remove it")
