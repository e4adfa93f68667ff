"""Running a task package's scripts on a node."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from infrabench.core import pace, records
from infrabench.core.errors import NodeError
from infrabench.core.text import redact
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.tasks.package import files
from infrabench.tasks.package.model import Step

_PROGRAM = Path(__file__).with_name("on_node") / "script.py"
_UPLOAD_S = 120


@dataclass(frozen=True)
class Report:
    # None if it ran out of time.
    status: int | None
    output: str
    # How often the node found no route meanwhile.
    routeless: int = 0
    # The rest is a verifier's. Files are in base64, by name.
    rewards: Mapping[str, str] = field(default_factory=dict)
    problems: Mapping[str, str] = field(default_factory=dict)
    logs: Mapping[str, str] = field(default_factory=dict)
    # The rewards that lay there already, and what was written or moved while it ran.
    beforehand: list[str] = field(default_factory=list)
    meanwhile: list[str] = field(default_factory=list)


def run(
    shell: Shell, step: Step, folder: str, workdir: str, log: Path, verifier: bool = False, keep: bool = False
) -> Report:
    """The script's folder is at `folder` while it runs, and gone afterwards, but for what `keep` spares."""
    options = {
        **{"main": step.script.name, "seconds": step.seconds * pace.slowness(), "verifier": verifier},
        **{"user": step.user, "variables": step.variables, "workdir": workdir, "keep": keep},
    }
    # For a verifier's own `ssh localhost`.
    options["shared"] = not (shell.host.bare or keep)
    report = _send(shell, step.script.parent, folder, options, step.seconds)
    with log.open("a", errors="replace") as file:
        file.write(redact(report.output))
    return report


def upload(shell: Shell, source: Path, folder: str) -> None:
    _send(shell, source, folder, {"main": None, "verifier": False, "keep": False}, 0)


def _send(shell: Shell, source: Path, folder: str, options: Mapping[str, object], seconds: float) -> Report:
    orders = json.dumps({**options, "folder": folder}).encode() + b"\n" + files.pack(source)
    answer = NodeScript.python(_PROGRAM, orders).run(shell, seconds=seconds + _UPLOAD_S).text
    try:
        return records.parse(Report, json.loads(answer.rpartition("\n")[2]))
    except (ValueError, RecursionError):
        raise NodeError(f"{shell.name}: its Python answered nonsense: {answer[-80:]!r}") from None
