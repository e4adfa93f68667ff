"""The stream of what happened in a trial: `events.jsonl`, and live progress."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from infrabench.core.files import append_line

Event = Mapping[str, Any]
Listener = Callable[[Event], None]
Note = Callable[[str], None]


class EventLog:
    def __init__(self, listener: Listener, path: Path | None = None) -> None:
        self._listener = listener
        self._path = path
        self.timings: dict[str, float] = {}

    def emit(self, kind: str, **fields: object) -> None:
        event = {"time": round(time.time(), 3), "event": kind, **fields}
        if self._path:
            try:
                append_line(self._path, event)
            except OSError as error:
                # Teardown must go on when the disk is full. Writing result.json reports it.
                self._listener({"event": "note", "text": f"{self._path}: {error.strerror}"})
                self._path = None
        self._listener(event)

    def note(self, text: str) -> None:
        self.emit("note", text=text)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.emit("phase-started", phase=name)
        began, ok = time.monotonic(), False
        try:
            yield
            ok = True
        finally:
            seconds = round(time.monotonic() - began, 2)
            self.timings[name] = round(self.timings.get(name, 0) + seconds, 2)
            self.emit("phase-ended", phase=name, ok=ok, seconds=seconds)
