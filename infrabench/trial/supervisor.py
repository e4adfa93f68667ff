"""The process that lives in a lab's network namespace, and serves typed requests on a Unix socket.

It holds one object, its subject: a `TaskRunner`, or a virtual rack. Each connection carries one request. The
answer is any number of `Progress` and `Partial` messages, and then `Done` or `Failed`.
"""

import sys
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Listener
from pathlib import Path
from typing import Any, ClassVar, Generic, NoReturn, TypeVar

from infrabench.core.errors import DeadlineError, HostError, NodeError, ToolError
from infrabench.core.ipc import Channel
from infrabench.core.values import map_text
from infrabench.grading import checker
from infrabench.lab import host
from infrabench.lab.lab import Lab
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.results.events import Event, EventLog, Note

SOCKET = "requests.sock"

Subject = TypeVar("Subject")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Progress:
    event: Event


@dataclass(frozen=True)
class Partial(Generic[Answer]):
    value: Answer


@dataclass(frozen=True)
class Done(Generic[Answer]):
    value: Answer


@dataclass(frozen=True)
class Failed:
    kind: type[HostError]
    message: str


Reply = Progress | Partial[Answer] | Done[Answer] | Failed


class Caller(Generic[Answer]):
    """The command that sent a request. Whatever it is sent has the lab's secrets masked."""

    def __init__(self, channel: Channel[Reply[Answer], Any], secrets: LabSecrets) -> None:
        self._channel = channel
        self._secrets = secrets
        self.events = EventLog(lambda event: self.send(Progress(event)))

    def send(self, reply: Reply[Answer]) -> None:
        with suppress(OSError):  # the request runs on without its caller
            self._channel.send(map_text(reply, self._secrets.masker()))

    @property
    def has_left(self) -> bool:
        return self._channel.is_readable()


class Request(ABC, Generic[Subject, Answer]):
    """It is pickled, and `run` is called in the supervisor. Each request sets its own deadlines."""

    # An urgent request does not wait for the one that is running.
    is_urgent: ClassVar[bool] = False

    @abstractmethod
    def run(self, subject: Subject, caller: Caller[Answer]) -> Answer: ...


@dataclass(frozen=True)
class Create:
    """The first request. It comes over the socket, since it may hold a site's passwords."""

    make_subject: Callable[[Lab, Note], object]


class Server:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._subject: object = None
        self._busy = threading.Lock()
        self._caller: Caller[Any] | None = None

    def answer(self, channel: Channel[Reply[Any], Create | Request[Any, Any]]) -> None:
        with channel:
            caller = Caller(channel, LabSecrets(self._lab.folder))
            try:
                caller.send(Done(self._run(channel.receive(), caller)))
            except Exception as error:
                kinds = (kind for kind in (NodeError, ToolError, DeadlineError) if isinstance(error, kind))
                caller.send(Failed(next(kinds, HostError), host.describe(error)))
                with suppress(OSError):
                    traceback.print_exc()

    def _run(self, request: Create | Request[Any, Any], caller: Caller[Any]) -> object:
        if isinstance(request, Request) and request.is_urgent:
            return request.run(self._subject, caller) if self._subject else None
        if self._busy.locked():
            caller.events.note("waiting for the lab's previous command to end")
        with self._busy:
            self._caller = caller
            if isinstance(request, Create):
                self._subject = request.make_subject(self._lab, self._note)
                return None
            if not self._subject:
                raise HostError("the lab's nodes did not start")
            return request.run(self._subject, caller)

    def _note(self, text: str) -> None:
        if self._caller:
            self._caller.events.note(text)


def main(parent: Channel[None, Path]) -> NoReturn:
    """It receives the lab's folder, and answers once it listens."""
    sys.dont_write_bytecode = True  # a stack's client may lie in the user's own folder
    checker.fork_server()
    with parent:
        lab = Lab(parent.receive())
        lab.supervise()
        server, listener = Server(lab), Listener(str(lab.private / SOCKET), backlog=64)
        parent.send(None)
    while True:
        threading.Thread(target=server.answer, args=(Channel(listener.accept()),), daemon=True).start()
