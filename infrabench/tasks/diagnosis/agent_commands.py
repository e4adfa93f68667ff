"""Answers the agent's `telemetry` and `submit` commands, and its Prometheus client, on the controller."""

import threading
import time
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from pathlib import Path
from urllib.parse import unquote_plus, urlencode

from infrabench.core.errors import NodeError
from infrabench.core.files import append_line, read_lines
from infrabench.core.text import printable, shorten
from infrabench.scenario.model import Scenario
from infrabench.tasks.diagnosis import answer
from infrabench.tasks.diagnosis.process_score import RECORDED, Attempt, CountedQuery
from infrabench.tasks.diagnosis.telemetry import prometheus_api, query
from infrabench.tasks.diagnosis.telemetry.evidence import EvidenceMatcher
from infrabench.tasks.diagnosis.telemetry.proxy import MOST_BYTES, Proxy

LOG = "desk.jsonl"
_MOST_LOGGED = 2000


class AgentCommands:
    def __init__(self, scenario: Scenario, folder: Path) -> None:
        self.attempt = Attempt()
        self.proxy: Proxy | None = None
        self.matcher = EvidenceMatcher((), (), 0)
        self._scenario = scenario
        self._log = folder / LOG
        self._logged = 0
        self._first_opened: float | None = None
        self._is_open = False
        self._lock = threading.Lock()

    def open(self) -> None:
        self._first_opened = self._first_opened or time.monotonic()
        self._is_open = True

    def close(self) -> None:
        self._is_open = False

    def handle(self, command: str, words: Sequence[str]) -> tuple[int, str]:
        """Return the command's exit code and its output."""
        items: list[int] = []
        try:
            if not self._is_open or command not in self._scenario.commands:
                raise NodeError("it takes no requests now")
            status, (text, items) = 0, self._submit(words) if command == "submit" else self._query(words)
        except (ValueError, NodeError) as error:
            status, text = 2 if isinstance(error, ValueError) else 1, printable(f"{command}: {error}")
        self._write_log(command, " ".join(words), status, text, items)
        return status, text

    def handle_prometheus(
        self, method: str, path: str, parameters: Mapping[str, list[str]]
    ) -> tuple[int, str]:
        """Return the HTTP status and the body."""
        if self._is_open and self.proxy:
            reply = prometheus_api.answer(self.proxy, method, path, parameters)
        else:
            reply = prometheus_api.error(HTTPStatus.SERVICE_UNAVAILABLE, "it takes no requests now")
        items = self.matcher.items_in(reply.response) if reply.is_query else []
        if reply.is_query:
            self._count(items)
        asked = f"{method} {path} {unquote_plus(urlencode(parameters, doseq=True))}".strip()
        text = reply.response.text
        self._write_log(
            "prometheus", asked, int(reply.status != HTTPStatus.OK), shorten(text, MOST_BYTES), items
        )
        return reply.status, text

    def served(self) -> list[str]:
        """Return every response that `telemetry` has printed."""
        return [line["response"] for line in read_lines(self._log) if line["command"] == "telemetry"]

    def _query(self, words: Sequence[str]) -> tuple[str, list[int]]:
        if not words or {"-h", "--help"} & set(words) or words[0] == "help":
            return query.HELP, []
        asked = query.parse(words)
        assert self.proxy
        response = self.proxy.serve(asked)
        items = self.matcher.items_in(response)
        # Listing the names of the metrics is like reading the manual, so it is not a query.
        if asked.subject or asked.signal != "metrics":
            self._count(items)
        return response.text, items

    def _count(self, items: Sequence[int]) -> None:
        with self._lock:
            if self._is_open and not self.attempt.answer:
                self.attempt.queries.append(CountedQuery(time.time(), items))

    def _write_log(self, command: str, words: str, status: int, text: str, items: Sequence[int]) -> None:
        with self._lock:
            self._logged += 1
            if self._logged <= _MOST_LOGGED:
                asked = {"time": time.time(), "command": command, "words": shorten(words, 2000)}
                append_line(self._log, asked | {"exit_code": status, "response": text, "evidence": items})

    def _submit(self, words: Sequence[str]) -> tuple[str, list[int]]:
        with self._lock:
            if self.attempt.answer:
                raise NodeError("you have answered already, and that answer is final")
            try:
                self.attempt.answer = answer.parse(
                    self._scenario.task_options.task, words, self._scenario.diagnosis
                )
            except ValueError:
                self.attempt.malformed += 1
                raise
            self.attempt.seconds = round(time.monotonic() - (self._first_opened or 0), 2)
            self.attempt.answered_at = time.time()
        return RECORDED, []
