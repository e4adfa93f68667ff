"""Disconnects an agent from its lab, in any phase of the trial."""

from contextlib import suppress
from pathlib import Path

from infrabench.core.errors import HostError
from infrabench.lab import processes
from infrabench.lab.lab import Lab
from infrabench.results.events import EventLog
from infrabench.trial.kept_labs import supervisor_of
from infrabench.trial.requests import Abort


def has_an_agent(lab: Lab) -> bool:
    return lab.record.purpose in ("trial", "scenario up")


def abort(lab: Lab) -> None:
    """End the agent's gateway and logins, then its access to the BMCs, then its processes on the nodes."""
    ours = processes.tagged(lab.id)

    def login(process: Path) -> bool:
        command = (process / "cmdline").read_bytes()
        by_hand = processes.program(process) == "ssh" and b"\0root@" in command
        gateway = command.startswith(b"infrabench.recording.gateway.") or (
            b"\0-m\0infrabench." in command and b".gateway." in command  # not a fork
        )
        return ours(process) and (by_hand or gateway)

    with suppress(FileNotFoundError):  # the lab has just been torn down
        lab.mark_aborted()
    processes.end(login, f"logins to lab {lab.id}")
    with suppress(HostError):  # without a supervisor there are no BMCs; `lab clean` does the rest
        supervisor_of(lab, EventLog(lambda _: None)).ask(Abort())
