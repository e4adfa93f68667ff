"""Runs a task package's scripts on a node."""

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
    # None if the script timed out.
    status: int | None
    output: str
    # The number of packets for which the node had no route while the script ran.
    routeless: int = 0
    # Only a verifier sets the remaining fields. They map file names to base64 content, or to a problem.
    rewards: Mapping[str, str] = field(default_factory=dict)
    problems: Mapping[str, str] = field(default_factory=dict)
    logs: Mapping[str, str] = field(default_factory=dict)
    # The reward files that existed before the verifier, and the paths written or moved while it ran.
    beforehand: list[str] = field(default_factory=list)
    meanwhile: list[str] = field(default_factory=list)


def run(
    shell: Shell, step: Step, folder: str, workdir: str, log: Path, verifier: bool = False, keep: bool = False
) -> Report:
    """Upload the script's folder to `folder`, run the script, and remove the folder unless `keep`."""
    options = {
        **{"main": step.script.name, "seconds": step.seconds * pace.slowness(), "verifier": verifier},
        **{"user": step.user, "variables": step.variables, "workdir": workdir, "keep": keep},
    }
    # A verifier that runs `ssh localhost` must find its files there too.
    options["shared"] = not (shell.host.bare or keep)
    report = _send(shell, step.script.parent, folder, options, step.seconds)
    with log.open("a", errors="replace") as file:
        file.write(redact(report.output))
    return report


def upload(shell: Shell, source: Path, folder: str) -> None:
    _send(shell, source, folder, {"main": None, "verifier": False, "keep": False}, 0)


def _send(shell: Shell, source: Path, folder: str, options: Mapping[str, object], seconds: float) -> Report:
    request = json.dumps({**options, "folder": folder}).encode() + b"\n" + files.pack(source)
    answer = NodeScript.python(_PROGRAM, request).run(shell, seconds=seconds + _UPLOAD_S).text
    try:
        return records.parse(Report, json.loads(answer.rpartition("\n")[2]))
    except (ValueError, RecursionError):
        raise NodeError(f"{shell.name}: its Python answered nonsense: {answer[-80:]!r}") from None
