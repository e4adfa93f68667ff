"""Progress on standard error: a line for each finished phase, and on a terminal a spinner for the rest."""

import shlex
import threading
from contextlib import suppress
from typing import Self

from rich.progress import Progress as Spinners
from rich.progress import SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from infrabench.cli.terminal import err, say
from infrabench.core.text import printable, shorten
from infrabench.results.events import Event, Listener


class Progress:
    def __init__(self) -> None:
        self._labelled = False
        self._lock = threading.Lock()
        self._tasks: dict[str, TaskID] = {}
        self._spinners = Spinners(
            SpinnerColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=err,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not err.is_terminal,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pause()

    def listener(self, label: str) -> Listener:
        def listen(event: Event) -> None:
            with self._lock, suppress(OSError):
                self._show(label, event)

        return listen

    def _show(self, label: str, event: Event) -> None:
        prefix = f"{label}: " if self._labelled else ""
        match event["event"]:
            case "trial-started" if not self._labelled:
                say(label, "bold")
            case "phase-started":
                self._tasks[label] = self._spinners.add_task(printable(prefix + event["phase"]))
                self._spinners.start()
            case "phase-ended":
                if (task := self._tasks.pop(label, None)) is not None:
                    self._spinners.remove_task(task)
                ending = "" if event["ok"] else "  did not finish"
                say(f"{prefix}{event['phase']:<13}{event['seconds']:6.1f} s{ending}", "")
            case "note":
                say(f"{prefix}  {shorten(event['text'], 1000)}")
            case "access-ready":
                folder, minutes = event["folder"], event["seconds"] / 60
                say(f"Access is ready in {folder}, for {minutes:.3g} minutes. Read brief.md there.", "bold")
                say(f"  SSH: ssh -F {shlex.quote(f'{folder}/ssh_config')} {event['node']}", "")
                say(f"  MCP: {event['url']}, with the token in mcp.json", "")
            case "request-made":
                self._pause()  # a spinner would overwrite the question to a person
            case "request-ended":
                say(f"{prefix}  request {event['number']} on {event['node']}: {event['outcome']}")
            case "handed-over":
                self._pause()
                say(f"\n{event['brief']}", "")
                say(f"For scp, or a second terminal: sudo ssh -F {event['ssh_config']} NODE")
                say("Type `exit` to be graded.\n", "bold")

    def _pause(self) -> None:
        if err.is_terminal:
            with suppress(OSError):
                self._spinners.stop()
