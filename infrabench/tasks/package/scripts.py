"""Runs a task package's scripts on a node."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from infrabench.core import pace, records
from infrabench.core.errors import HostError, NodeError
from infrabench.core.text import last_lines, redact
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.tasks.package import files
from infrabench.tasks.package.model import Package, PackageScript

# The recorded state of a node leaves out the paths that start with this.
TEMPORARY = "/tmp/.provision"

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
    shell: Shell,
    script: PackageScript,
    folder: str,
    workdir: str,
    log: Path,
    verifier: bool = False,
    keep: bool = False,
) -> Report:
    """Upload the script's folders to `folder`, run the script, and remove the folder unless `keep`."""
    options = {
        **{"main": script.path.name, "interpreter": script.interpreter, "verifier": verifier},
        **{"user": script.user, "variables": script.variables, "workdir": workdir, "keep": keep},
        "seconds": script.seconds * pace.slowness(),
        # A verifier that runs `ssh localhost` must find its files there too.
        "shared": not (shell.host.bare or keep),
    }
    report = _send(shell, script.folders, folder, options, script.seconds)
    with log.open("a", errors="replace") as file:
        file.write(redact(report.output))
    return report


def require(
    shell: Shell,
    script: PackageScript,
    package: Package,
    variables: Mapping[str, str],
    logs: Path,
    folder: str = TEMPORARY,
) -> None:
    """Run a script that sets the task up, and must succeed."""
    log = logs / f"{script.path.stem.lower()}-{shell.name}.log"
    own = replace(script, variables={**package.variables, **variables})
    report = run(shell, own, folder, package.workdir, log, keep=folder != TEMPORARY)
    if report.status != 0:
        how = f"took over {script.seconds:g} s" if report.status is None else f"exited with {report.status}"
        raise HostError(f"{script.path} {how} on {shell.name}:\n{last_lines(report.output, 12)}")


def upload(shell: Shell, source: Path, folder: str, keep: bool = False) -> None:
    """With `keep`, the files that are in `folder` stay."""
    _send(shell, [source], folder, {"main": None, "verifier": False, "keep": keep}, 0)


def _send(
    shell: Shell, sources: Sequence[Path], folder: str, options: Mapping[str, object], seconds: float
) -> Report:
    request = json.dumps({**options, "folder": folder}).encode() + b"\n" + files.pack(*sources)
    program = NodeScript.python(_PROGRAM, request, include=[_PROGRAM.with_name("accounts.py")])
    answer = program.run(shell, seconds=seconds + _UPLOAD_S).text
    try:
        return records.parse(Report, json.loads(answer.rpartition("\n")[2]))
    except (ValueError, RecursionError):
        raise NodeError(f"{shell.name}: its Python answered nonsense: {answer[-80:]!r}") from None
