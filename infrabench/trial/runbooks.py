"""Puts the runbooks of the agent's team on every node, before the baseline, so that they are no residue."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from infrabench.agents.deployment import Runbook
from infrabench.core.errors import HostError
from infrabench.core.wait import parallel_map
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.results.transcript import Transcript
from infrabench.trial.client import SupervisorClient
from infrabench.trial.runner import TaskRunner
from infrabench.trial.supervisor import Caller, Request

FOLDER = "/usr/local/share/team-runbooks"
_SCRIPT = Path(__file__).with_name("on_node") / "runbooks.py"


def install(runbooks: Sequence[Runbook], supervisor: SupervisorClient, transcript: Transcript) -> None:
    """It also adds their place to the brief."""
    if runbooks:
        supervisor.ask(InstallRunbooks(tuple(runbooks)))
        transcript.prompt = (
            f"{transcript.prompt.rstrip()}\n\nYour team's runbooks are in {FOLDER} on every node.\n"
        )


@dataclass(frozen=True)
class InstallRunbooks(Request[TaskRunner, None]):
    runbooks: tuple[Runbook, ...]

    def run(self, subject: TaskRunner, caller: Caller[None]) -> None:
        files = [(r.name, base64.b64encode(r.content).decode(), r.is_executable) for r in self.runbooks]
        script = NodeScript.python(_SCRIPT, json.dumps({"folder": FOLDER, "files": files}).encode())

        def on(shell: Shell) -> None:
            # The undo removes the whole folder, so it must not be a real host's own.
            if shell.run(f"test -e {FOLDER} || test -L {FOLDER}").status == 0:
                raise HostError(f"{shell.name}: {FOLDER} exists already; move it away, to use --runbooks")
            undo = f"rm -rf {FOLDER}"
            subject.lab.journal.record("tool", f"the runbooks on {shell.name}", node=shell.name, undo=undo)
            script.run(shell)

        parallel_map(on, subject.shells.values())
