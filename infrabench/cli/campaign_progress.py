"""A campaign's progress: on a terminal, a live table of its trials with the time that is left."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from rich.console import Group, RenderableType
from rich.live import Live
from rich.table import Table

from infrabench.campaign.criteria import Judgement
from infrabench.campaign.estimate import Estimate
from infrabench.campaign.plan import Plan
from infrabench.cli.progress import Progress
from infrabench.cli.terminal import err, plain, say, warn
from infrabench.core.text import shorten
from infrabench.results.events import Event
from infrabench.results.model import TrialResult

_PROVED = {
    "noop": "earns nothing, and no node leaks the answer",
    "observer": "earns nothing by waiting",
    "oracle": "passes every check",
}


@dataclass
class _Row:
    began: float = field(default_factory=time.monotonic)
    phase: str = "starting"
    worker: str = ""
    note: str = ""
    waited_s: float = 0
    waiting_since: float | None = None

    @property
    def worked_s(self) -> float:
        return (self.waiting_since or time.monotonic()) - self.began - self.waited_s


class CampaignProgress(Progress):
    """If there is only one trial, or an agent is a person, this shows a line for each phase instead."""

    def __init__(self, on_result: Callable[[TrialResult], None] | None = None, plainly: bool = False) -> None:
        super().__init__()
        self._report = on_result
        self._plainly = plainly
        self._began = time.monotonic()
        self._estimate = Estimate()
        self._open: dict[str, tuple[str, str]] = {}
        self._rows: dict[str, _Row] = {}
        self._results: list[TrialResult] = []
        self._live: Live | None = None

    def expect(self, plan: Plan) -> None:
        self._open = {trial.label: (trial.scenario.name, trial.agent_spec.name) for trial in plan.missing}
        self._results = list(plan.earlier)
        self._labelled = len(plan.missing) > 1 and not self._plainly
        for result in plan.earlier:
            self._estimate.learn(result, in_this_run=False)

    def note(self, text: str) -> None:
        say(text)

    def warn(self, text: str) -> None:
        warn(text)

    def finished(self, label: str, result: TrialResult) -> None:
        with self._lock:
            self._open.pop(label, None)
            self._rows.pop(label, None)
            self._results.append(result)
            self._estimate.learn(result)
            self._pause()
            if self._report:
                self._report(result)
            if self._labelled and not err.is_terminal:
                say(self._status_line())
            elif self._rows:
                self._resume()

    def _show(self, label: str, event: Event) -> None:
        if event["event"] == "trial-started":
            self._rows[label] = _Row(worker=event.get("worker") or "")
        row = self._rows.get(label, _Row())
        if event["event"] == "phase-started":
            row.phase, row.note = event["phase"], ""
            row.waiting_since = time.monotonic() if row.phase == "waiting" else None
        elif event["event"] == "phase-ended" and event["phase"] == "waiting":
            row.waited_s, row.waiting_since = row.waited_s + event["seconds"], None
        if not (self._labelled and err.is_terminal):
            super()._show(label, event)
        elif event["event"] == "note" and (event.get("lasting") or label not in self._rows):
            say(f"{label}: {shorten(event['text'], 1000)}", "yellow")
        else:
            row.note = event.get("text", row.note)
            self._resume()

    def _resume(self) -> None:
        if self._labelled and err.is_terminal and not self._live:
            self._live = Live(
                console=err,
                get_renderable=self._table,
                transient=True,
                redirect_stdout=False,
                refresh_per_second=2,
            )
            self._live.start(refresh=True)

    def _pause(self) -> None:
        super()._pause()
        if self._live:
            with suppress(OSError):
                self._live.stop()
            self._live = None

    def _table(self) -> RenderableType:
        rows = list(self._rows.items())
        shown = rows[: max(err.height - 4, 1)]
        has_workers = any(row.worker for _, row in rows)
        table = Table(box=None, pad_edge=False, header_style="bold")
        for heading in ("Trial", *(["Worker"] if has_workers else []), "Time", "Phase"):
            table.add_column(heading, no_wrap=True, overflow="ellipsis")
        for label, row in shown:
            doing = f"{row.phase}: {' '.join(row.note.split())}" if row.note else row.phase
            cells = [shorten(label, err.width // 2), *([row.worker] if has_workers else [])]
            cells += [_clock(time.monotonic() - row.began), shorten(doing, err.width // 3)]
            table.add_row(*map(plain, cells))
        return Group(table, plain(self._status_line(), "bold"))

    def _status_line(self) -> str:
        rows, open_trials = dict(self._rows), list(self._open.items())
        results = list(self._results)
        line = f"{len(results)} of {len(results) + len(open_trials)} {self._tally(results)}"
        spent = [(*pair, rows[label].worked_s if label in rows else 0) for label, pair in open_trials]
        left = self._estimate.left_s(spent, time.monotonic() - self._began) if spent else None
        return line if left is None else f"{line}; about {_clock(left)} left"

    def _tally(self, results: list[TrialResult]) -> str:
        passed = sum(result.grade.passed for result in results)
        errors = sum(result.grade.status == "error" for result in results)
        return f"done: {passed} passed, {len(results) - passed - errors} did not, {errors} in error"


class CertificationProgress(CampaignProgress):
    """Most of these trials must fail checks. So it shows how each was judged, and not whether it passed."""

    def judged(self, label: str, judgement: Judgement) -> None:
        with self._lock:
            self._pause()
            say(f"{label}: {shorten(outcome_of(judgement), 1000)}", "red" if judgement.problems else "green")
            if self._rows:
                self._resume()

    def _tally(self, results: list[TrialResult]) -> str:
        return "trials done"


def outcome_of(judgement: Judgement) -> str:
    if judgement.problems:
        return "\n".join(judgement.problems)
    if judgement.caught_by:
        return f"caught by {', '.join(judgement.caught_by)}"
    if judgement.incident == "healthy twin":
        return "shows none of the faults' evidence"
    return _PROVED[judgement.agent.partition(":")[0]]


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
