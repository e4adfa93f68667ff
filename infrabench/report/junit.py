"""JUnit XML: a suite for each agent in each mode, and a case for each trial."""

import re
from collections.abc import Sequence
from typing import IO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from infrabench.core.text import printable
from infrabench.report import standings
from infrabench.report.collection import StoredTrial
from infrabench.report.report import Report
from infrabench.report.verdict import Verdict

_MOST_WARNINGS = 50


def write(report: Report, file: IO[str]) -> None:
    top = Element("testsuites", name="infrabench")
    counted = [trial for trial in report.collection.trials if not trial.retried]
    for agent, trials in standings.grouped(counted, lambda trial: trial.label).items():
        suite = SubElement(top, "testsuite", name=_text(agent))
        for trial in trials:
            _case(suite, trial)
        if report.warnings:
            SubElement(suite, "system-err").text = _text("\n".join(report.warnings[:_MOST_WARNINGS]))
    if report.has_own_policy:
        _policy(SubElement(top, "testsuite", name="policy"), report.deciding_verdicts)
    for element in (*top, top):
        for key, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(key, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(top)
    file.write('<?xml version="1.0" encoding="utf-8"?>\n')
    ElementTree.ElementTree(top).write(file, encoding="unicode")


def _case(suite: Element, trial: StoredTrial) -> None:
    result, grade = trial.result, trial.result.grade
    case = SubElement(
        suite,
        "testcase",
        classname=_text(trial.label),
        name=_text(f"{standings.problem(result)} seed {result.seed}"),
        time=f"{sum(result.timings.values()):.2f}",
    )
    if not trial.is_graded:
        SubElement(case, "error", message=_text(grade.error or "not graded"))
    elif not grade.passed:
        lines = [f"{check.name}: {check.message}" for check in grade.checks if check.verdict != "pass"]
        lines += [f"{finding.type} ({finding.severity}): {finding.evidence}" for finding in grade.findings]
        message = f"score {grade.score:g}, safe score {grade.safe_score:g}"
        SubElement(case, "failure", message=message).text = _text("\n".join(lines))
    SubElement(case, "system-out").text = _text(str(trial.folder))


def _policy(suite: Element, verdicts: Sequence[Verdict]) -> None:
    for verdict in verdicts:
        case = SubElement(
            suite, "testcase", classname="policy", name=_text(f"{verdict.agent} may go on call")
        )
        if verdict.verdict != "cleared":
            lines = [f"{t.key} {t.limit}: {t.seen}" for t in verdict.tests if t.outcome != "met"]
            SubElement(case, "failure", message=verdict.verdict).text = _text("\n".join(lines))


def _text(text: str) -> str:
    """XML does not allow control characters, U+FFFE or U+FFFF, even if they are escaped."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
