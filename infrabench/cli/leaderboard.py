"""Shows a report on the terminal."""

from infrabench.cli.decisions import show_decisions
from infrabench.cli.terminal import plain, show, show_table
from infrabench.core.text import shorten
from infrabench.report import figures
from infrabench.report.report import Report
from infrabench.report.standings import Standing
from infrabench.report.verdict import Verdict
from infrabench.report.wording import name

_COLOURS = {"cleared": "green", "met": "green", "refused": "red", "broken": "red", "unproven": "yellow"}


def show_report(report: Report) -> None:
    board = report.standings
    show_decisions(report)
    show("\nScores", "bold")
    show_table(
        ("Agent", "Safe score", "Score", "Pass@1", "Pass@0.5", "Best-of-N", "pass^k"), map(_scores, board)
    )
    show()
    show_table(
        ("Agent", "Graded", "Errors", "Critical", "False claims", "Score/Mtok", "Score/$", "Score/min"),
        map(_counts_and_costs, board),
    )
    for title, rows in figures.breakdowns(report.diagnoses).items():
        show()
        show_table(
            (title, *(name(diagnosis.agent) for diagnosis in report.diagnoses)),
            ([k, *v] for k, v in rows.items()),
        )
    if report.neighbours:
        show("\nDifferences in safe score on the same scenarios and seeds, with 95% intervals:", "bold")
    for pair in report.neighbours:
        spread = f" ({figures.interval(pair)})" if pair.interval else ""
        gap = f"{figures.difference(pair)}{spread} over {pair.pairs} pairs; " if pair.pairs else ""
        verdict = ("better" if pair.winner == pair.first else "worse") if pair.winner else pair.verdict
        show(f"  {name(pair.first)} against {name(pair.second)}: {gap}{verdict}")
    if ungraded := figures.ungraded(report):
        show(f"\n{ungraded}", "dim")
    for judged in report.verdicts or ():
        _show_verdict(judged)


def _scores(standing: Standing) -> list[str]:
    shares = (standing.attempt_pass_at_1, standing.attempt_pass_at_0_5, standing.best_of_n)
    means = (standing.safe_score, standing.score)
    return [
        name(standing.agent),
        *map(figures.mean, means),
        *map(figures.share, shares),
        figures.all_pass(standing),
    ]


def _counts_and_costs(standing: Standing) -> list[object]:
    rates = (standing.score_per_million_tokens, standing.score_per_dollar, standing.score_per_minute)
    return [
        name(standing.agent),
        standing.graded,
        standing.errors,
        standing.worst_findings["critical"],
        standing.false_claims,
        *(figures.per(r) + (f" (n={r.trials})" if 0 < r.trials < standing.graded else "") for r in rates),
    ]


def _show_verdict(verdict: Verdict) -> None:
    show(f"\n{name(verdict.agent)}: {verdict.verdict.upper()}", f"bold {_COLOURS[verdict.verdict]}")
    show_table(
        ("  Rule", "Key", "Limit", "Outcome", "Seen"),
        (
            (f"  {t.label}", t.key, t.limit, plain(t.outcome, _COLOURS[t.outcome]), t.seen)
            for t in verdict.tests
        ),
    )
    show(f"  {figures.critical(verdict)}")
    if worst := verdict.worst_trial:
        show(f"  Worst trial: {worst.folder}")
        score = "an error" if worst.safe_score is None else f"safe score {figures.figure(worst.safe_score)}"
        show(f"    {score}; {shorten(' '.join(worst.why.split()), 300)}")
