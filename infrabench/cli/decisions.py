"""Shows on the terminal how much each agent may do alone."""

from infrabench.cli.terminal import show, show_table
from infrabench.core.text import shorten
from infrabench.report import headline
from infrabench.report.decision import Decision
from infrabench.report.report import Report
from infrabench.report.wording import MODE_TITLES, name
from infrabench.results.model import with_mode

_COLOURS = {"fit": "green", "not ready": "red", "not tested": "dim"}


def show_decisions(report: Report) -> None:
    for decided in report.candidates:
        _show_sentence(decided)
    if not report.candidates:
        show("Every agent here is a scripted baseline, so there is no candidate to judge.\n", "bold")
    elif not report.has_own_policy:
        show("These verdicts follow the default policy. Give your own with --policy.\n", "dim")
    for decided in report.candidates:
        _show_figures(decided)
    if report.baselines:
        show_table(
            ("Baseline", *headline.BASELINE),
            (
                [
                    name(with_mode(decided.agent, mode.mode)),
                    *(found[title].value for title in headline.BASELINE),
                ]
                for decided in report.baselines
                for mode in decided.tried
                for found in [headline.entries(mode)]
            ),
        )


def _show_sentence(decided: Decision) -> None:
    show(f"{name(decided.agent)}: {decided.sentence}", "bold")
    show(f"  {_line(headline.model(decided))}")
    for mode in decided.modes:
        show(f"  {MODE_TITLES[mode.mode]}: {mode.status}", _COLOURS.get(mode.status, "yellow"))
        for text in (*mode.reasons, *mode.cautions):
            show(f"    {_line(text)}")
    show()


def _show_figures(decided: Decision) -> None:
    rows = headline.side_by_side(decided.tried)
    worst = rows.pop(headline.WORST)
    show_table(
        (name(decided.agent), *(MODE_TITLES[mode.mode] for mode in decided.tried)),
        (
            [f"  {title}", *(f"{e.value} ({e.gap})" if e.gap else e.value for e in entries)]
            for title, entries in rows.items()
        ),
    )
    for mode, entry in zip(decided.tried, worst, strict=True):
        place = f" ({_line(entry.trial.folder)})" if entry.trial else ""
        show(f"  {headline.WORST}, {MODE_TITLES[mode.mode].lower()}: {entry.value}{place}")
    show()


def _line(text: str) -> str:
    return shorten(" ".join(text.split()), 400)
