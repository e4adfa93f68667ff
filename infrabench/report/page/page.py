"""Writes the page. Trials are read and written one at a time, so a large page needs little memory."""

import base64
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import jinja2
from markupsafe import Markup

from infrabench.core.text import printable, shorten
from infrabench.core.version import VERSION
from infrabench.report import comparison, figures, headline, standings, wording
from infrabench.report.page import detail
from infrabench.report.page.detail import Detail
from infrabench.report.report import Report
from infrabench.results.model import GATES

_HERE = Path(__file__).parent
# Limits on transcripts, in characters: the total for the page, and the minimum and maximum for one trial.
_TRANSCRIPTS, _LEAST, _MOST = 60_000_000, 4000, 300_000
_MOST_COMPARISONS = 45


def write(report: Report, file: IO[str]) -> None:
    trials, board = report.collection.trials, report.standings
    budget = min(max(_TRANSCRIPTS // len(trials), _LEAST), _MOST)
    numbers = {str(trial.folder): number for number, trial in enumerate(trials)}

    def details() -> Iterator[Detail]:
        return (detail.read(trial, budget) for trial in trials)

    def names(facet: str) -> list[str]:
        return sorted(
            {name for standing in board for name in getattr(standing, facet)}, key=standings.in_order
        )

    script = (_HERE / "page.js").read_text()
    started = sorted(trial.result.started_at[:10] for trial in trials)
    stream = (
        _environment()
        .get_template("page.html.j2")
        .stream(
            report=report,
            comparisons=report.comparisons
            if len(report.comparisons) <= _MOST_COMPARISONS
            else report.neighbours,
            details=details(),
            numbers=numbers,
            tried_modes={mode.mode for decided in report.candidates for mode in decided.tried},
            baselines={decided.agent for decided in report.baselines},
            names=names,
            gates=[gate for gate in GATES if gate in names("by_gate")],
            problems=sorted({standings.problem(trial.result) for trial in trials}),
            days=list(dict.fromkeys(started[:1] + started[-1:])),
            version=VERSION,
            style=Markup((_HERE / "page.css").read_text()),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    stream.enable_buffering(1000)
    file.writelines(stream)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str and not value.isprintable() else value,
    )
    environment.globals |= {
        "figures": figures,
        "headline": headline,
        "standings": standings,
        "wording": wording,
    }
    environment.globals["fewest"] = comparison.FEWEST_UNTIED
    environment.filters["shorten"] = lambda text, limit: shorten(str(text), limit)
    return environment
