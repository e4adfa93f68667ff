"""Starting a lab's supervisor, and sending it requests."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Client
from typing import Any, TypeVar

from infrabench.core import ipc, pace, paths
from infrabench.core.errors import DeadlineError, HostError, Interrupted
from infrabench.core.text import last_lines
from infrabench.lab import lab_processes
from infrabench.lab.lab import Lab
from infrabench.results.events import EventLog, Note
from infrabench.trial import supervisor
from infrabench.trial.supervisor import Create, Done, Failed, Partial, Progress, Reply, Request

Answer = TypeVar("Answer")

_started = itertools.count()


class SupervisorClient:
    def __init__(self, lab: Lab, events: EventLog) -> None:
        self.lab = lab
        self.events = events

    def start(self, prefix: Sequence[str], make_subject: Callable[[Lab, Note], object]) -> None:
        """`prefix` runs the supervisor in the lab's namespace. `make_subject` is called there."""
        self._spawn(prefix)
        self._exchange(Create(make_subject), None)

    def ask(
        self, request: Request[Any, Answer], on_partial: Callable[[Answer], None] | None = None
    ) -> Answer:
        """Raises the request's own error, or `HostError` if the supervisor has died."""
        return self._exchange(request, on_partial)

    def _exchange(
        self, request: Create | Request[Any, Answer], on_partial: Callable[[Answer], None] | None
    ) -> Answer:
        with (
            self.events.closing_phases(),
            suppress(ConnectionError, FileNotFoundError),
            self._connect() as channel,
        ):
            channel.send(request)
            while True:
                reply: Reply[Answer] = channel.receive()
                match reply:
                    case Progress():
                        self.events.relay(reply.event)
                    case Partial() if on_partial:
                        on_partial(reply.value)
                    case Done():
                        return reply.value
                    case Failed():
                        raise reply.kind(reply.message)
        raise self.died()

    def _connect(self) -> ipc.Channel[Create | Request[Any, Any], Reply[Any]]:
        return ipc.Channel(Client(str(self.lab.private / supervisor.SOCKET)))

    def _spawn(self, prefix: Sequence[str]) -> None:
        lab, slowness = self.lab, self.lab.record.slowness
        variables = {
            "TMPDIR": str(lab.private),
            "INFRABENCH_HOME": str(paths.home()),
            pace.VARIABLE: str(slowness),
        }
        if next(_started):  # for a single lab it is quicker to import them while the nodes boot
            lab_processes.preload(["infrabench.trial.preload:everything"])
        with (lab.folder / "supervisor.log").open("ab") as log:
            kill, channel = lab_processes.start(
                supervisor.main, prefix=prefix, env=lab.environment() | variables, output=log
            )
        try:
            with channel:
                channel.send(lab.folder)
                channel.receive(120 * slowness)
        except ConnectionError:
            raise self.died() from None
        except TimeoutError as error:
            raise DeadlineError(f"the lab's supervisor is not listening: {error}") from None
        except Interrupted:
            kill()  # the teardown would miss a process that is not forked yet
            raise

    def died(self) -> HostError:
        log = self.lab.folder / "supervisor.log"
        tail = last_lines(log.read_text(errors="replace")) if log.exists() else ""
        return HostError(f"the supervisor of lab {self.lab.id} has died{': ' + tail if tail else ''}")
