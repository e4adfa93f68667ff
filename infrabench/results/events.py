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
        # The phases that have begun and not ended, each with its start on the monotonic clock.
        self._open: list[tuple[str, float]] = []
        self.timings: dict[str, float] = {}
        self.history: list[Event] = []

    @classmethod
    def of_notes(cls, note: Note) -> "EventLog":
        """A log that shows only its notes."""
        return cls(lambda event: note(event["text"]) if event["event"] == "note" else None)

    def emit(self, kind: str, **fields: object) -> None:
        event = {"time": round(time.time(), 3), "event": kind, **fields}
        self.add(event)
        self._listener(event)

    def add(self, event: Mapping[str, Any]) -> None:
        """Record an event without showing it. It may be from an earlier command."""
        self.history.append(event)
        if event["event"] == "phase-ended":
            self.timings[event["phase"]] = round(self.timings.get(event["phase"], 0) + event["seconds"], 2)
        if self._path:
            try:
                append_line(self._path, event)
            except OSError as error:
                # Teardown must go on when the disk is full. Writing result.json reports it.
                self._listener({"event": "note", "text": f"{self._path}: {error.strerror}"})
                self._path = None

    def note(self, text: str) -> None:
        self.emit("note", text=text)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        with self.closing_phases():
            self._begin(name)
            yield
            self._end(ok=True)

    @contextmanager
    def closing_phases(self) -> Iterator[None]:
        """A phase that begins in this block and does not end in it is recorded as failed."""
        depth = len(self._open)
        try:
            yield
        finally:
            while len(self._open) > depth:
                self._end(ok=False)

    def relay(self, event: Event) -> None:
        """Emit an event that another process's log has sent. Call it within `closing_phases`."""
        if event["event"] == "phase-started":
            self._begin(event["phase"])
        elif event["event"] == "phase-ended":
            self._end(event["ok"])
        else:
            self.emit(event["event"], **{key: event[key] for key in event if key not in ("time", "event")})

    def _begin(self, name: str) -> None:
        self.emit("phase-started", phase=name)
        self._open.append((name, time.monotonic()))

    def _end(self, ok: bool) -> None:
        name, began = self._open.pop()
        self.emit("phase-ended", phase=name, ok=ok, seconds=round(time.monotonic() - began, 2))
